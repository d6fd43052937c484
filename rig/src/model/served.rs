//! A real model, whose replies come from its server or from a cassette.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use super::cassette::{Answer, Caller, Canonical, Cassette};
use super::endpoint::Endpoint;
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
        let body = match &self.endpoint {
            Some(endpoint) => {
                endpoint
                    .post(
                        dialect.body(&self.config, request, originals),
                        &self.traffic.budget,
                        on_retry,
                    )
                    .await
            }
            None => Err("a replay asks no server".into()),
        };
        Answer {
            reply: body.and_then(|body| (dialect.read)(&body)),
            latency_ms: started.elapsed().as_millis() as u64,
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
