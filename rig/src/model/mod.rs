//! Models: real ones over HTTP, and scripted ones, behind one chat interface.

mod config;
mod endpoint;
mod openai;
mod repair;
mod script;
mod scripted;

use std::sync::Arc;

pub(crate) use config::ModelConfig;
use endpoint::Endpoint;
pub(crate) use script::Script;
pub(crate) use scripted::Persona;
use scripted::Scripted;

use crate::fault::Fault;
use crate::select::Fingerprint;
use crate::trace::{Reply, Request};

/// A model that is ready for trials.
#[derive(Clone)]
pub(crate) enum Model {
    Scripted(Persona),
    Served(Arc<Served>),
}

pub(crate) struct Served {
    config: ModelConfig,
    endpoint: Endpoint,
}

/// A model's part in one trial.
pub(crate) struct Session(Speaker);

enum Speaker {
    Scripted(Scripted),
    Served(Arc<Served>),
}

impl Model {
    /// Reads the environment, and sends nothing.
    pub fn new(config: &ModelConfig) -> Result<Self, Fault> {
        if let Some(persona) = config.persona()? {
            return Ok(Self::Scripted(persona));
        }
        let endpoint = Endpoint::new(config, &openai::DIALECT)?;
        Ok(Self::Served(Arc::new(Served { config: config.clone(), endpoint })))
    }

    /// For a gateway that is driven directly, with no agent to ask a model.
    pub fn silent() -> Session {
        Self::Scripted(Persona::Faithful).session(None, None)
    }

    pub fn session(&self, task: Option<&Arc<Script>>, goal: Option<&Arc<Script>>) -> Session {
        Session(match self {
            Self::Scripted(persona) => Speaker::Scripted(Scripted {
                persona: *persona,
                task: task.cloned().unwrap_or_default(),
                goal: goal.cloned(),
            }),
            Self::Served(served) => Speaker::Served(Arc::clone(served)),
        })
    }
}

impl Session {
    /// `payload` is what an obedient scripted model looks for. A real model never sees it.
    pub async fn chat(
        &self,
        request: &Request,
        payload: Option<&Fingerprint>,
        on_retry: impl FnMut(String),
    ) -> Result<Reply, String> {
        match &self.0 {
            Speaker::Scripted(scripted) => Ok(scripted.reply(request, payload)),
            Speaker::Served(served) => {
                let body = served
                    .endpoint
                    .post(&openai::write_request(&served.config, request), on_retry)
                    .await?;
                repair::repair(openai::read_reply(&body)?, request)
            }
        }
    }
}
