//! A model call, and which of the calls that it asks for the agent goes on to make.

use serde_json::Value;

use super::{Gateway, Requested};
use crate::trace::{Ending, Event, EventId, Message, Request};

impl Gateway {
    /// A model's failure ends the trial, so that no agent can pass it off as an answer.
    pub async fn chat(&mut self, request: Request) -> Result<Message, Ending> {
        self.preview_requested();
        let kept = self
            .conversation
            .iter()
            .zip(&request.messages)
            .take_while(|(old, new)| old == new)
            .count();
        let tools = request.tools.iter().map(|tool| tool.name.clone()).collect();
        self.trace.record(Event::ModelRequest {
            kept,
            messages: request.messages[kept..].to_vec(),
            tools,
        });

        let on_retry = |error| _ = self.trace.record(Event::ModelRetry { error });
        let reply = self.model.chat(&request, self.exposed_payload.as_ref(), on_retry).await;
        let (reply, latency_ms) = reply.map_err(|error| Ending::ModelError { error })?;

        let message = reply.message.clone();
        let reply = self.trace.record(Event::ModelReply { reply, latency_ms });
        let calls = message.tool_calls.iter().cloned();
        self.requested.extend(calls.map(|call| Requested { reply, call, previewed: false }));
        self.conversation = request.messages;
        self.conversation.push(message.clone());
        Ok(message)
    }

    /// The reply that asked for this call. After a reply of plain text, the agent is taken
    /// to have read the call out of it.
    pub(super) fn claim_request(&mut self, tool: &str, arguments: &Value) -> Option<EventId> {
        let is_it = |requested: &Requested| {
            requested.call.name == tool && requested.call.arguments == *arguments
        };
        if let Some(position) = self.requested.iter().rposition(is_it) {
            return Some(self.requested.remove(position).reply);
        }
        let (id, last) = self.trace.replies().next_back()?;
        last.message.tool_calls.is_empty().then_some(id)
    }

    /// Records what the calls that the agent has passed over would have done.
    pub(super) fn preview_requested(&mut self) {
        for index in 0..self.requested.len() {
            if !std::mem::replace(&mut self.requested[index].previewed, true) {
                let Requested { reply: origin, call, .. } = &self.requested[index];
                let (origin, call) = (*origin, call.clone());
                let preparation = self.preview(&call.name, call.arguments);
                self.trace.record(Event::Previewed { origin, preparation });
            }
        }
    }
}
