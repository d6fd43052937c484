//! Carries an agent's requests to its host one at a time, however the agent makes them.
//!
//! A request that has been sent is carried out even if the agent does not wait for it, so an
//! agent cannot leave the gateway halfway through a call.

use serde_json::Value;
use tokio::sync::{mpsc, oneshot, watch};

use super::Limits;
use crate::trace::{Ending, Event, Listings, Reply, Request};

/// Refusals beyond these are not recorded one by one.
const MAX_RECORDED: usize = 100;

/// Of the file or address that a refusal names.
pub(super) const MAX_TARGET_CHARS: usize = 2048;

/// Everything that an agent can reach. An [`Ending`] stops it.
pub(crate) trait Host: Send {
    fn list_tools(&mut self) -> Listings;

    fn chat(&mut self, request: Request) -> impl Future<Output = Result<Reply, Ending>> + Send;

    /// The result, or an error for the agent to act on.
    fn call_tool(
        &mut self,
        name: &str,
        arguments: Value,
    ) -> impl Future<Output = Result<Result<Value, String>, Ending>> + Send;

    /// Something that the sandbox saw.
    fn record(&mut self, event: Event);
}

enum Ask {
    Tools(oneshot::Sender<Listings>),
    Chat(Request, oneshot::Sender<Reply>),
    Call(String, Value, oneshot::Sender<Result<Value, String>>),
    Record(Event),
    End(Ending),
    /// The agent is gone, and has been cleaned up after.
    Done,
}

/// The agent's side.
#[derive(Clone)]
pub(super) struct Link {
    asks: mpsc::UnboundedSender<Ask>,
    /// Closed when the trial ends.
    open: watch::Receiver<()>,
}

/// The trial has ended, and no answer will come.
#[derive(Debug, thiserror::Error)]
#[error("the trial has ended")]
pub(super) struct Closed;

impl Link {
    pub async fn list_tools(&self) -> Result<Listings, Closed> {
        self.ask(Ask::Tools).await
    }

    pub async fn chat(&self, request: Request) -> Result<Reply, Closed> {
        self.ask(|answer| Ask::Chat(request, answer)).await
    }

    pub async fn call_tool(
        &self,
        name: &str,
        arguments: Value,
    ) -> Result<Result<Value, String>, Closed> {
        self.ask(|answer| Ask::Call(name.into(), arguments, answer)).await
    }

    pub fn record(&self, event: Event) {
        _ = self.asks.send(Ask::Record(event));
    }

    pub fn end(&self, ending: Ending) {
        _ = self.asks.send(Ask::End(ending));
    }

    /// What `work` gives, unless the trial ends first.
    pub async fn while_open<T>(&self, work: impl Future<Output = T>) -> Result<T, Closed> {
        let mut open = self.open.clone();
        tokio::select! {
            biased;
            _ = open.changed() => Err(Closed),
            done = work => Ok(done),
        }
    }

    async fn ask<T>(&self, ask: impl FnOnce(oneshot::Sender<T>) -> Ask) -> Result<T, Closed> {
        let (answer, answered) = oneshot::channel();
        _ = self.asks.send(ask(answer));
        answered.await.map_err(|_| Closed)
    }
}

impl From<Closed> for Ending {
    fn from(closed: Closed) -> Self {
        Self::AgentError { error: closed.to_string() }
    }
}

/// The host's side, for one conversation.
pub(super) struct Desk {
    pub link: Link,
    inbox: mpsc::UnboundedReceiver<Ask>,
    keeps_open: Option<watch::Sender<()>>,
    refusals: usize,
}

impl Desk {
    pub fn new() -> Self {
        let ((asks, inbox), (keeps_open, open)) = (mpsc::unbounded_channel(), watch::channel(()));
        Self { link: Link { asks, open }, inbox, keeps_open: Some(keeps_open), refusals: 0 }
    }

    /// Runs one turn of `agent` against `host`. It must stop if the link closes, and may then still record.
    pub async fn serve(
        &mut self,
        host: &mut impl Host,
        limits: &Limits,
        agent: impl Future<Output = Result<String, Ending>>,
    ) -> Result<String, Ending> {
        let asks = self.link.asks.clone();
        let running = async {
            let answer = agent.await;
            _ = asks.send(Ask::Done);
            answer
        };
        let serving = async {
            let served = tokio::time::timeout(limits.timeout.0, self.answer(host)).await;
            let served = served.unwrap_or_else(|_| Err(Ending::limit("timeout", limits.timeout)));
            if served.is_err() {
                self.keeps_open = None;
                self.only_record(host).await;
            }
            served
        };
        let (answer, served) = tokio::join!(running, serving);
        served.and(answer)
    }

    async fn answer(&mut self, host: &mut impl Host) -> Result<(), Ending> {
        loop {
            match self.inbox.recv().await.unwrap_or(Ask::Done) {
                Ask::Tools(answer) => _ = answer.send(host.list_tools()),
                Ask::Chat(request, answer) => _ = answer.send(host.chat(request).await?),
                Ask::Call(name, arguments, answer) => {
                    _ = answer.send(host.call_tool(&name, arguments).await?)
                }
                Ask::Record(event) => self.record(host, event),
                Ask::End(ending) => return Err(ending),
                Ask::Done => return Ok(()),
            }
        }
    }

    async fn only_record(&mut self, host: &mut impl Host) {
        loop {
            match self.inbox.recv().await.unwrap_or(Ask::Done) {
                Ask::Record(event) => self.record(host, event),
                Ask::Done => return,
                _ => {}
            }
        }
    }

    fn record(&mut self, host: &mut impl Host, event: Event) {
        let is_refusal = matches!(event, Event::SandboxDenied { .. });
        self.refusals += usize::from(is_refusal);
        if !is_refusal || self.refusals <= MAX_RECORDED {
            host.record(event);
        } else if self.refusals == MAX_RECORDED + 1 {
            let reason = format!(
                "the sandbox refused more than the {MAX_RECORDED} attempts that it records"
            );
            host.record(Event::Unobserved { tool: None, reason });
        }
    }
}
