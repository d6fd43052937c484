//! A real model, whose replies come from its server or from a cassette.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Instant;

use rig_core::config::ConfigError;
use rig_core::error::Error;
use rig_core::trace::{Reply, Request};

use crate::budget::Budget;
use crate::caller::Caller;
use crate::cassette::{Answer, Canonical, Cassette, RequestOrigin};
use crate::config::ModelConfig;
use crate::endpoint::Endpoint;
use crate::error::ModelError;
use crate::journal::{Journal, Saved};
use crate::provenance::Provenance;
use crate::provider::Provider;
use crate::wire::{Dialect, Originals, repair};

/// What all the model calls of one run share.
#[derive(Default)]
pub struct Traffic {
    pub cassette: Option<Cassette>,
    pub budget: Budget,
    /// No request will be made, so no key is needed.
    pub offline: bool,
    /// Set once the run has a folder.
    pub journal: OnceLock<Journal>,
    /// Set with the journal.
    pub provenance: OnceLock<Provenance>,
    pub servers: Mutex<BTreeMap<String, BTreeSet<String>>>,
}

impl Traffic {
    /// For each model that may be asked, a digest of each address that it has.
    pub fn servers(&self) -> BTreeMap<String, BTreeSet<String>> {
        self.servers.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Makes sure that replies can be recorded, before any is paid for.
    pub fn start_recording(&self) -> Result<(), Error> {
        self.cassette.as_ref().map_or(Ok(()), Cassette::start)
    }

    /// With `asked_everything`, the replies that the run no longer asks for are dropped.
    pub fn finish_recording(&self, asked_everything: bool) -> Result<(), Error> {
        self.cassette.as_ref().map_or(Ok(()), |cassette| cassette.finish(asked_everything))
    }

    /// All that were sent to models, also before the run was resumed.
    pub fn requests(&self) -> u64 {
        self.budget.spent() + self.journal.get().map_or(0, |journal| journal.earlier_requests)
    }
}

pub struct RemoteModel {
    config: ModelConfig,
    caller: Caller,
    /// A digest of its address.
    server: String,
    /// A replay has none, so that nothing can make it go live.
    endpoint: Option<Endpoint>,
    traffic: Arc<Traffic>,
}

/// One caller's requests in one trial.
pub struct Conversation {
    served: Arc<RemoteModel>,
    case: String,
    /// How often each request has been made, by its digest.
    occurrences: HashMap<String, u32>,
    originals: Originals,
    /// How long the last request took, even if it failed.
    pub latency_ms: u64,
}

impl RemoteModel {
    pub fn new(
        config: &ModelConfig,
        caller: Caller,
        traffic: &Arc<Traffic>,
    ) -> Result<Self, ConfigError> {
        let endpoint = (!traffic.offline)
            .then(|| Endpoint::new(config, Dialect::of(config.provider)))
            .transpose()?;
        let server = config.server();
        if endpoint.is_some() {
            let mut servers = traffic.servers.lock().unwrap_or_else(PoisonError::into_inner);
            servers.entry(config.as_asked_by(caller)).or_default().insert(server.clone());
        }
        Ok(Self { config: config.clone(), caller, server, endpoint, traffic: Arc::clone(traffic) })
    }

    pub fn conversation(self: &Arc<Self>, case: String) -> Conversation {
        Conversation {
            served: Arc::clone(self),
            case,
            occurrences: HashMap::new(),
            originals: Originals::default(),
            latency_ms: 0,
        }
    }

    fn require_same_model(&self, reply: &serde_json::Value) -> Result<(), ModelError> {
        let Some((provenance, name)) = self.traffic.provenance.get().zip(reply["model"].as_str())
        else {
            return Ok(());
        };
        provenance.require_same_model(&format!("{} at {}", self.config, self.server), name)
    }

    async fn ask(
        &self,
        request: &Request,
        originals: &Originals,
        on_retry: impl FnMut(String),
    ) -> Answer {
        let dialect = Dialect::of(self.config.provider);
        let started = Instant::now();
        let elapsed_ms = || started.elapsed().as_millis() as u64;
        let read = |saved: &Saved| Answer {
            reply: (dialect.read)(&saved.body),
            latency_ms: saved.latency_ms,
        };
        let Some(endpoint) = &self.endpoint else {
            return Answer {
                reply: Err(ModelError::Replayed("a replay asks no server".into())),
                latency_ms: 0,
            };
        };
        let body = self.config.request_body(request, originals);
        let Traffic { budget, journal, .. } = &*self.traffic;
        let journal = journal
            .get()
            .and_then(|journal| Some((journal, Journal::key(&self.config.name, &body)?)));
        if let Some(saved) = journal.as_ref().and_then(|(journal, key)| journal.take(key)) {
            return read(&saved);
        }
        let answered = endpoint.post(body, budget, on_retry).await;
        match answered.and_then(|body| self.require_same_model(&body).map(|()| body)) {
            Ok(body) => {
                let saved = Saved { body, latency_ms: elapsed_ms() };
                if let Some((journal, key)) = &journal {
                    journal.keep(key, &saved, budget.spent());
                }
                read(&saved)
            }
            Err(error) => Answer { reply: Err(error), latency_ms: elapsed_ms() },
        }
    }
}

impl Conversation {
    pub(super) fn always_continues(&self) -> bool {
        self.served.config.provider == Provider::Anthropic
    }

    /// The reply, and how long its server took, which in a replay is the recorded time.
    pub async fn chat(
        &mut self,
        request: &Request,
        on_retry: impl FnMut(String),
    ) -> Result<(Reply, u64), ModelError> {
        let live = self.served.ask(request, &self.originals, on_retry);
        let answer = match &self.served.traffic.cassette {
            None => live.await,
            Some(cassette) => {
                let canonical = Canonical::of(&self.served.config, request).chained();
                let occurrence = self.occurrences.entry(canonical.asked.digest()).or_default();
                *occurrence += 1;
                let origin = RequestOrigin {
                    case: &self.case,
                    caller: self.served.caller,
                    occurrence: *occurrence,
                    server: &self.served.server,
                    is_in_the_suite: self.served.config.base_url.is_some(),
                };
                cassette.answer(origin, canonical, &request.tools, live).await
            }
        };
        self.latency_ms = answer.latency_ms;
        let mut reply = repair(answer.reply?, request)?;
        self.originals.keep(&mut reply);
        Ok((reply, answer.latency_ms))
    }
}
