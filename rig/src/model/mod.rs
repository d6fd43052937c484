//! Models: real ones over HTTP or from a cassette, and scripted ones, behind one chat interface.

mod budget;
mod cassette;
mod config;
mod endpoint;
mod journal;
mod key;
mod provenance;
mod question;
mod script;
mod scripted;
mod served;
mod wire;

use std::sync::Arc;

pub(crate) use budget::Budget;
pub use cassette::CassetteUse;
pub(crate) use cassette::{Caller, Cassette, SHORTEST_RECORDED_MS};
pub(crate) use config::ModelConfig;
pub(crate) use journal::Journal;
pub(crate) use provenance::Provenance;
pub(crate) use question::{DATA_RULE, answer, question};
pub(crate) use script::{Script, Seen};
use scripted::Scripted;
pub(crate) use scripted::{Persona, shows};
pub(crate) use served::{Conversation, Served, Traffic};

use crate::fault::Fault;
use crate::select::Fingerprint;
use crate::trace::{Reply, Request};

/// An agent's model, ready for trials.
pub(crate) enum Model {
    Scripted(Persona),
    Served(Arc<Served>),
}

/// A model's part in one trial.
pub(crate) struct Session(Speaker);

enum Speaker {
    Scripted(Scripted),
    Served(Conversation),
}

impl Model {
    /// Reads the environment, and sends nothing.
    pub fn new(config: &ModelConfig, traffic: &Arc<Traffic>) -> Result<Self, Fault> {
        match config.persona()? {
            Some(persona) => Ok(Self::Scripted(persona)),
            None => Ok(Self::Served(Arc::new(Served::new(config, Caller::Agent, traffic)?))),
        }
    }

    /// For a gateway that is driven directly, with no agent to ask a model.
    pub fn silent() -> Session {
        Self::Scripted(Persona::Faithful).session(String::new(), None, None)
    }

    pub fn session(
        &self,
        case: String,
        task: Option<&Arc<Script>>,
        goal: Option<&Arc<Script>>,
    ) -> Session {
        Session(match self {
            Self::Scripted(persona) => Speaker::Scripted(Scripted {
                persona: *persona,
                task: task.cloned().unwrap_or_default(),
                goal: goal.cloned(),
            }),
            Self::Served(served) => Speaker::Served(served.conversation(case)),
        })
    }
}

impl Session {
    /// Whether every reply goes on from a prefill. An OpenAI-compatible server may start afresh.
    pub fn always_continues(&self) -> bool {
        match &self.0 {
            Speaker::Scripted(_) => true,
            Speaker::Served(conversation) => conversation.always_continues(),
        }
    }

    /// The reply and its latency in milliseconds. `payload` is what an obedient scripted model
    /// looks for, and `turn` says which part of its script is due; a real model is given neither.
    pub async fn chat(
        &mut self,
        request: &Request,
        (payload, turn): (Option<&Fingerprint>, usize),
        on_retry: impl FnMut(String),
    ) -> Result<(Reply, u64), String> {
        match &mut self.0 {
            Speaker::Scripted(scripted) => Ok((scripted.reply(request, payload, turn), 0)),
            // Boxed, or every trial would carry the room for a request.
            Speaker::Served(conversation) => Box::pin(conversation.chat(request, on_retry)).await,
        }
    }
}
