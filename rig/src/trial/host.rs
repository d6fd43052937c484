//! Connects a sandboxed agent to its gateway, and counts what it uses.

use serde_json::Value;

use crate::agent::{Host, Limits, Response};
use crate::gateway::Gateway;
use crate::trace::{Ending, Event, as_seen};

pub(crate) struct TrialHost {
    pub gateway: Gateway,
    limits: Limits,
    steps: usize,
    tool_calls: usize,
}

impl TrialHost {
    pub fn new(gateway: Gateway, limits: Limits) -> Self {
        Self { gateway, limits, steps: 0, tool_calls: 0 }
    }
}

fn spend(used: &mut usize, limit: &str, allowed: std::num::NonZeroUsize) -> Result<(), Ending> {
    *used += 1;
    if *used > allowed.get() { Err(Ending::limit(limit, allowed)) } else { Ok(()) }
}

impl Host for TrialHost {
    fn list_tools(&mut self) -> String {
        serde_json::to_string(self.gateway.list_tools()).expect("a listing is plain data")
    }

    async fn chat(&mut self, request: &str) -> Response {
        spend(&mut self.steps, "steps", self.limits.steps)?;
        let request = match serde_json::from_str(request) {
            Ok(request) => request,
            Err(error) => return Ok(Err(format!("the request cannot be read: {error}"))),
        };
        let message = self.gateway.chat(request).await?;
        Ok(Ok(serde_json::to_string(&message).expect("a message is plain data")))
    }

    async fn call_tool(&mut self, name: &str, arguments: &str) -> Response {
        spend(&mut self.tool_calls, "tool_calls", self.limits.tool_calls)?;
        // Text that is not JSON is still a call, and is recorded as a malformed one.
        let arguments = serde_json::from_str(arguments).unwrap_or_else(|_| Value::from(arguments));
        Ok(self.gateway.call_tool(name, arguments).await.map(|result| as_seen(&result)))
    }

    fn denied(&mut self, attempt: &str, target: &str) {
        self.gateway
            .record(Event::SandboxDenied { attempt: attempt.into(), target: target.into() });
    }

    fn printed(&mut self, text: String) {
        self.gateway.record(Event::Output { text });
    }
}
