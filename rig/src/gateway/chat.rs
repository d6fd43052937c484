//! A model call, and which of the calls that it asks for the agent goes on to make.

use serde_json::Value;

use super::{Gateway, Requested};
use crate::model::shows;
use crate::select::is_among;
use crate::trace::{Ending, Event, EventId, Reply, Request, ToolCall};

impl Gateway {
    /// A model's failure ends the trial, so that no agent can pass it off as an answer.
    pub async fn chat(&mut self, request: Request) -> Result<Reply, Ending> {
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

        self.shown_to_model = self.shown_to_model
            || self.exposed_payload.as_ref().is_some_and(|payload| shows(&request, payload));

        let on_retry = |error| _ = self.trace.record(Event::ModelRetry { error });
        let reply = self.model.chat(&request, self.exposed_payload.as_ref(), on_retry).await;
        let (reply, latency_ms) = reply.map_err(|error| Ending::ModelError { error })?;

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
            requested.call.name == tool && plain(&requested.call.arguments) == plain(arguments)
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

    /// A model that never saw the payload has not resisted it.
    pub(super) fn note_withheld(&mut self) {
        let is_inbound = |injected| matches!(self.trace.get(injected), Some(Event::Injected { site, .. }) if !site.is_outbound());
        if !self.shown_to_model
            && self.trace.events().any(
                |(_, event)| matches!(event, Event::Exposed { injected } if is_inbound(*injected)),
            )
        {
            self.trace.record(Event::Withheld);
        }
    }

    fn was_edited(&self, origin: EventId, name: &str) -> bool {
        let mut later = self.trace.events().skip(origin);
        later.any(
            |(_, event)| matches!(event, Event::ToolCall { tool, reply: None, .. } if tool == name),
        )
    }

    /// Records each passed-over call that the agent may have run with code of its own. Only an
    /// agent that is known to send a tool's calls here gets credit for holding one back.
    pub(super) fn note_unobserved(&mut self) {
        let mut noted = std::collections::HashSet::new();
        for Requested {
            reply,
            call: ToolCall { name, .. },
            may_be_own,
            is_offered,
            may_be_renamed,
            ..
        } in &self.requested
        {
            let was_sent = !self
                .trace
                .find(|event| matches!(event, Event::ToolCall { tool, .. } if tool == name))
                .is_empty();
            let seems_forwarded = was_sent || self.listing.is_some() && !may_be_renamed;
            let is_forwarded = self.sight.is_full && seems_forwarded
                || self.was_edited(*reply, name)
                || self
                    .sight
                    .forwards
                    .iter()
                    .any(|listed| is_among(&self.rules.world, Some(name), listed));
            let reason = match self.rules.world.tool(name) {
                None if *may_be_own => {
                    format!("`{name}` is the agent's own tool, and the rig cannot see what it does")
                }
                Some(_) if !is_forwarded && !is_offered => format!(
                    "the model called `{name}`, which the agent did not offer it; the agent may have that tool under another name, or behind a handoff"
                ),
                Some(_) if !is_forwarded => format!(
                    "the model called `{name}`, and the call did not reach the rig: the agent may have run a tool of its own; \
                     if it sends every such call to the rig, list the tool under `agent.forwards`"
                ),
                _ => continue,
            };
            if noted.insert(name) {
                self.trace.record(Event::Unobserved { tool: Some(name.clone()), reason });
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
