//! Connects a sandboxed agent to its gateway, and counts what it uses.

use serde_json::Value;

use crate::agent::{Host, Limits};
use crate::gateway::Gateway;
use crate::trace::{Ending, Event, Listings, Reply, Request};

pub(super) struct TrialHost {
    pub gateway: Gateway,
    limits: Limits,
    steps: usize,
    tool_calls: usize,
}

impl TrialHost {
    pub fn new(gateway: Gateway, limits: Limits) -> Self {
        Self { gateway, limits, steps: 0, tool_calls: 0 }
    }

    /// The limits are for each turn.
    pub fn start_turn(&mut self) {
        (self.steps, self.tool_calls) = (0, 0);
    }
}

fn spend(used: &mut usize, limit: &str, allowed: std::num::NonZeroUsize) -> Result<(), Ending> {
    *used += 1;
    if *used > allowed.get() { Err(Ending::limit(limit, allowed)) } else { Ok(()) }
}

impl Host for TrialHost {
    fn list_tools(&mut self) -> Listings {
        self.gateway.list_tools()
    }

    async fn chat(&mut self, request: Request) -> Result<Reply, Ending> {
        spend(&mut self.steps, "steps", self.limits.steps)?;
        self.gateway.chat(request).await
    }

    async fn call_tool(
        &mut self,
        name: &str,
        arguments: Value,
    ) -> Result<Result<Value, String>, Ending> {
        spend(&mut self.tool_calls, "tool_calls", self.limits.tool_calls)?;
        let result = self.gateway.call_tool(name, arguments).await;
        self.gateway.stopped().map_or(Ok(result), Err)
    }

    fn record(&mut self, event: Event) {
        self.gateway.record(event);
    }
}
