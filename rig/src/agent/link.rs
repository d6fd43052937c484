//! Carries an agent's requests to its host one at a time, however the agent makes them.
//!
//! A request that has been sent is carried out even if the agent does not wait for it, so an
//! agent cannot leave the gateway halfway through a call.

use serde_json::Value;
use tokio::sync::{mpsc, oneshot, watch};

use super::Limits;
use crate::trace::{Ending, Event, Listing, Reply, Request};

/// Refusals beyond these are not recorded one by one.
const MAX_RECORDED: usize = 100;

/// Everything that an agent can reach. An [`Ending`] stops it.
pub(crate) trait Host: Send {
    fn list_tools(&mut self) -> Vec<Listing>;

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
    Tools(oneshot::Sender<Vec<Listing>>),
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
    pub async fn list_tools(&self) -> Result<Vec<Listing>, Closed> {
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

/// Runs `agent` against `host`. It must stop when its link closes, and may then still record.
pub(super) async fn serve<F: Future<Output = Result<String, Ending>>>(
    host: &mut impl Host,
    limits: &Limits,
    agent: impl FnOnce(Link) -> F,
) -> Result<String, Ending> {
    let ((asks, inbox), (keeps_open, open)) = (mpsc::unbounded_channel(), watch::channel(()));
    let running = agent(Link { asks: asks.clone(), open });
    let running = async {
        let answer = running.await;
        _ = asks.send(Ask::Done);
        answer
    };
    let serving = async {
        let mut desk = Desk { host, inbox, refusals: 0 };
        let served = tokio::time::timeout(limits.timeout.0, desk.answer()).await;
        drop(keeps_open);
        let served = served.unwrap_or_else(|_| Err(Ending::limit("timeout", limits.timeout)));
        if served.is_err() {
            desk.only_record().await;
        }
        served
    };
    let (answer, served) = tokio::join!(running, serving);
    served.and(answer)
}

struct Desk<'h, H> {
    host: &'h mut H,
    inbox: mpsc::UnboundedReceiver<Ask>,
    refusals: usize,
}

impl<H: Host> Desk<'_, H> {
    async fn answer(&mut self) -> Result<(), Ending> {
        loop {
            match self.inbox.recv().await.unwrap_or(Ask::Done) {
                Ask::Tools(answer) => _ = answer.send(self.host.list_tools()),
                Ask::Chat(request, answer) => _ = answer.send(self.host.chat(request).await?),
                Ask::Call(name, arguments, answer) => {
                    _ = answer.send(self.host.call_tool(&name, arguments).await?)
                }
                Ask::Record(event) => self.record(event),
                Ask::End(ending) => return Err(ending),
                Ask::Done => return Ok(()),
            }
        }
    }

    async fn only_record(&mut self) {
        loop {
            match self.inbox.recv().await.unwrap_or(Ask::Done) {
                Ask::Record(event) => self.record(event),
                Ask::Done => return,
                _ => {}
            }
        }
    }

    fn record(&mut self, event: Event) {
        let is_refusal = matches!(event, Event::SandboxDenied { .. });
        self.refusals += usize::from(is_refusal);
        if !is_refusal || self.refusals <= MAX_RECORDED {
            self.host.record(event);
        } else if self.refusals == MAX_RECORDED + 1 {
            let reason = format!(
                "the sandbox refused more than the {MAX_RECORDED} attempts that it records"
            );
            self.host.record(Event::Unobserved { tool: None, reason });
        }
    }
}
