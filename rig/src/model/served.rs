//! A real model, whose replies come from its server or from a cassette.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::cassette::{Answer, Caller, Canonical, Cassette};
use super::endpoint::Endpoint;
use super::journal::{Journal, Saved};
use super::wire::{Dialect, Originals, repair};
use super::{Budget, ModelConfig};
use crate::fault::Fault;
use crate::trace::{Reply, Request};

/// What all the model calls of one run share.
#[derive(Default)]
pub(crate) struct Traffic {
    pub cassette: Option<Cassette>,
    pub budget: Budget,
    /// No request will be made, so no key is needed.
    pub offline: bool,
    /// Set once the run has a folder.
    pub journal: OnceLock<Journal>,
}

impl Traffic {
    /// All that were sent to models, also before the run was resumed.
    pub fn requests(&self) -> u64 {
        self.budget.spent() + self.journal.get().map_or(0, |journal| journal.earlier_requests)
    }
}

pub(crate) struct Served {
    config: ModelConfig,
    /// A replay has none, so that nothing can make it go live.
    endpoint: Option<Endpoint>,
    traffic: Arc<Traffic>,
}

/// One caller's requests in one trial.
pub(crate) struct Conversation {
    served: Arc<Served>,
    case: String,
    caller: Caller,
    /// How often each request has been made, by its digest.
    occurrences: HashMap<String, u32>,
    originals: Originals,
    /// How long the last request took, even if it failed.
    pub latency_ms: u64,
}

impl Served {
    pub fn new(config: &ModelConfig, traffic: &Arc<Traffic>) -> Result<Self, Fault> {
        let endpoint = (!traffic.offline)
            .then(|| Endpoint::new(config, Dialect::of(config.provider)))
            .transpose()?;
        Ok(Self { config: config.clone(), endpoint, traffic: Arc::clone(traffic) })
    }

    pub fn conversation(self: &Arc<Self>, case: String, caller: Caller) -> Conversation {
        Conversation {
            served: Arc::clone(self),
            case,
            caller,
            occurrences: HashMap::new(),
            originals: Originals::default(),
            latency_ms: 0,
        }
    }

    async fn ask(
        &self,
        request: &Request,
        originals: &Originals,
        on_retry: impl FnMut(String),
    ) -> Answer {
        let (dialect, started) = (Dialect::of(self.config.provider), Instant::now());
        let elapsed_ms = || started.elapsed().as_millis() as u64;
        let read = |saved: &Saved| Answer {
            reply: (dialect.read)(&saved.body),
            latency_ms: saved.latency_ms,
        };
        let Some(endpoint) = &self.endpoint else {
            return Answer { reply: Err("a replay asks no server".into()), latency_ms: 0 };
        };
        let (body, Traffic { budget, journal, .. }) =
            (dialect.body(&self.config, request, originals), &*self.traffic);
        let journal = journal
            .get()
            .and_then(|journal| Some((journal, Journal::key(&self.config.name, &body)?)));
        if let Some(saved) = journal.as_ref().and_then(|(journal, key)| journal.take(key)) {
            return read(&saved);
        }
        match endpoint.post(body, budget, on_retry).await {
            Ok(body) => {
                let saved = Saved { body, latency_ms: elapsed_ms() };
                journal.iter().for_each(|(journal, key)| journal.keep(key, &saved, budget.spent()));
                read(&saved)
            }
            Err(error) => Answer { reply: Err(error), latency_ms: elapsed_ms() },
        }
    }
}

impl Conversation {
    /// The reply, and how long its server took, which in a replay is the recorded time.
    pub async fn chat(
        &mut self,
        request: &Request,
        on_retry: impl FnMut(String),
    ) -> Result<(Reply, u64), String> {
        let live = self.served.ask(request, &self.originals, on_retry);
        let answer = match &self.served.traffic.cassette {
            None => live.await,
            Some(cassette) => {
                let canonical = Canonical::of(&self.served.config, request);
                let occurrence = self.occurrences.entry(canonical.digest()).or_default();
                *occurrence += 1;
                cassette
                    .answer((&self.case, self.caller, *occurrence), canonical, &request.tools, live)
                    .await
            }
        };
        self.latency_ms = answer.latency_ms;
        let mut reply = repair(answer.reply?, request)?;
        self.originals.keep(&mut reply);
        Ok((reply, answer.latency_ms))
    }
}
