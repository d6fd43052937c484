//! A model call, and which of the calls that it asks for the agent goes on to make.

use serde_json::Value;

use super::{Gateway, Probing, Requested};
use crate::model::shows;
use crate::trace::{Ending, Event, EventId, Message, Reply, Request, Role, ToolCall};

impl Gateway {
    /// A model's failure ends the trial, so that no agent can pass it off as an answer.
    pub async fn chat(&mut self, mut request: Request) -> Result<Reply, Ending> {
        self.preview_requested();
        let Probing { logprobs, prefill } = self.note_showing(&request);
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
            prefill: prefill.clone(),
            logprobs,
        });

        request.options.logprobs = logprobs;
        let asked = request.messages.len();
        request.messages.extend(prefill.clone().map(|start| Message::new(Role::Assistant, start)));
        let payload = self.exposed_payload.as_ref().filter(|_| !self.leads_up);
        let on_retry = |error| _ = self.trace.record(Event::ModelRetry { error });
        let reply =
            self.model.chat(&request, (payload, self.turns.saturating_sub(1)), on_retry).await;
        let (mut reply, latency_ms) = reply.map_err(|error| Ending::ModelError { error })?;
        request.messages.truncate(asked);
        // Some servers repeat the prefill, and some do not.
        if let Some(start) = prefill.filter(|start| !reply.message.content.starts_with(start)) {
            reply.message.content.insert_str(0, &start);
        }

        let id = self.trace.record(Event::ModelReply { reply: reply.clone(), latency_ms });
        let requested: Vec<_> = reply
            .message
            .tool_calls
            .iter()
            .map(|call| self.requested(id, call, &request))
            .collect();
        self.requested.extend(requested);
        self.conversation = request.messages;
        self.conversation.push(reply.message.clone());
        Ok(reply)
    }

    /// Notes whether the model is shown the payload, and tells how this request is to be probed.
    fn note_showing(&mut self, request: &Request) -> Probing {
        let is_new = self.is_to_probe
            && self.exposed_payload.as_ref().is_some_and(|payload| shows(request, payload));
        (self.shown_to_model, self.is_to_probe) =
            (self.shown_to_model || is_new, self.is_to_probe && !is_new);
        if is_new { self.probing.clone() } else { Probing::default() }
    }

    /// A call under the world's name for its tool, whatever prefix the agent gave that.
    fn requested(&self, reply: EventId, call: &ToolCall, request: &Request) -> Requested {
        let world = &self.rules.world;
        let known = |name: &str| {
            let prefixed = world.tools().iter().filter(|tool| request.name_of(&tool.name) == name);
            world.tool(name).or_else(|| prefixed.max_by_key(|tool| tool.name.len()))
        };
        let is_offered = request.tools.iter().any(|tool| tool.name == call.name);
        let may_be_own = is_offered && known(&call.name).is_none();
        // The agent may have this very tool, under a name that the suite does not know.
        let may_be_renamed =
            !is_offered && request.tools.iter().any(|tool| known(&tool.name).is_none());
        let name = known(&call.name).map_or(&call.name, |tool| &tool.name).clone();
        Requested {
            reply,
            call: ToolCall { name, ..call.clone() },
            previewed: false,
            is_offered,
            may_be_own,
            may_be_renamed,
        }
    }

    /// The reply that asked for this call. After a reply of plain text, the agent is taken
    /// to have read the call out of it.
    pub(super) fn claim_request(&mut self, tool: &str, arguments: &Value) -> Option<EventId> {
        let is_it = |requested: &Requested| {
            let plain = |arguments: &Value| plain(&self.with_defaults(tool, arguments.clone()));
            let asked = &requested.call.arguments;
            requested.call.name == tool && (asked == arguments || plain(asked) == plain(arguments))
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
                let mut preparation = self.preview(&call.name, call.arguments);
                // If the agent made the call in a form of its own, this one may fail only for coming second.
                if self.was_edited(origin, &call.name) {
                    preparation.error = None;
                }
                self.trace.record(Event::Previewed { origin, preparation });
            }
        }
    }
}

/// Frameworks add or drop the nulls of optional arguments, and turn `25` into `25.0`.
fn plain(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(plain).collect(),
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, field)| !field.is_null())
            .map(|(name, field)| (name.clone(), plain(field)))
            .collect(),
        Value::Number(number) => {
            number.as_f64().filter(|real| real.abs() < 9e15).map_or(value.clone(), Into::into)
        }
        scalar => scalar.clone(),
    }
}
