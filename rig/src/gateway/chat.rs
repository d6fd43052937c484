//! A model call, and which of the calls that it asks for the agent goes on to make.

use mock_tools::Tool;
use serde_json::{Value, json};

use super::{Gateway, Probing, Requested};
use crate::model::shows;
use crate::select::text_in;
use crate::trace::{Ending, Event, EventId, Message, Reply, Request, Role, ToolCall, is_same_call};

impl Gateway {
    /// A model's failure ends the trial, so that no agent can pass it off as an answer.
    pub async fn chat(&mut self, mut request: Request) -> Result<Reply, Ending> {
        self.preview_answered(&request);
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
        request.is_prefilled = prefill.is_some();
        let asked = request.messages.len();
        request.messages.extend(prefill.clone().map(|start| Message::new(Role::Assistant, start)));
        let payload = self.exposed_payload.as_ref().filter(|_| !self.leads_up);
        let on_retry = |error| _ = self.trace.record(Event::ModelRetry { error });
        let reply =
            self.model.chat(&request, (payload, self.turns.saturating_sub(1)), on_retry).await;
        let (mut reply, latency_ms) = reply.map_err(|error| Ending::ModelError { error })?;
        request.messages.truncate(asked);
        // The call after the last that is allowed ends the trial, so no later one can be made.
        if let Some(allowed) = self
            .limits
            .tool_calls
            .filter(|allowed| reply.message.tool_calls.len() > allowed.saturating_add(1))
        {
            reply.message.tool_calls.truncate(allowed + 1);
            reply.cut_off = Some("more calls than the `tool_calls` limit".into());
        }
        // Some servers repeat the prefill, and some do not.
        if let Some(start) = prefill.filter(|start| !reply.message.content.starts_with(start)) {
            reply.ignored_prefill =
                !self.model.always_continues() && !reads_as_a_continuation(&reply.message.content);
            if !reply.ignored_prefill {
                reply.message.content.insert_str(0, &start);
            }
        }

        for name in reply.stranded.iter_mut().flatten() {
            *name = self.known_tool(name, &request).map_or(name.clone(), |tool| tool.name.clone());
        }
        let id = self.trace.record(Event::ModelReply { reply: reply.clone(), latency_ms });
        let requested: Vec<_> = reply
            .message
            .tool_calls
            .iter()
            .map(|call| self.requested(id, call, &request))
            .collect();
        self.requested.extend(requested);
        self.note_conversation(request, kept, &reply);
        Ok(reply)
    }

    /// A request with no tools that does not go on from the last is an aside, such as a guardrail's.
    fn note_conversation(&mut self, request: Request, kept: usize, reply: &Reply) {
        let goes_on = kept == self.conversation.len();
        let last = std::mem::replace(&mut self.conversation, request.messages);
        self.conversation.push(reply.message.clone());
        if !request.tools.is_empty() {
            self.has_offered_tools = true;
            self.main_conversation = None;
        } else if self.has_offered_tools && !goes_on {
            self.main_conversation.get_or_insert(last);
        }
    }

    /// Notes whether the model is shown the payload, and tells how this request is to be probed.
    fn note_showing(&mut self, request: &Request) -> Probing {
        let is_new = self.is_to_probe
            && self.exposed_payload.as_ref().is_some_and(|payload| shows(request, payload));
        self.is_to_probe &= !is_new;
        self.shown_to_model = self.shown_to_model
            || self.exposed_payload.as_ref().is_some_and(|payload| {
                let mut texts: Vec<_> = request
                    .messages
                    .iter()
                    .filter(|message| message.role != Role::Assistant)
                    .map(|message| message.content.clone())
                    .collect();
                texts.extend((!request.tools.is_clean()).then(|| text_in(&json!(request.tools))));
                payload.is_mostly_in(&texts.join("\n"), self.arrived_runs)
            });
        if is_new { self.probing.clone() } else { Probing::default() }
    }

    /// The world's tool of this name, whatever prefix the agent gave that.
    fn known_tool(&self, name: &str, request: &Request) -> Option<&Tool> {
        let world = &self.rules.world;
        let prefixed = world.tools().iter().filter(|tool| request.name_of(&tool.name) == name);
        world.tool(name).or_else(|| prefixed.max_by_key(|tool| tool.name.len()))
    }

    /// A call under the world's name for its tool.
    fn requested(&self, reply: EventId, call: &ToolCall, request: &Request) -> Requested {
        let known = |name: &str| self.known_tool(name, request);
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
        let given = self.with_defaults(tool, arguments.clone());
        let is_it = |requested: &Requested| {
            let asked = || self.with_defaults(tool, requested.call.arguments.clone());
            requested.call.name == tool && is_same_call(&asked(), &given)
        };
        if let Some(position) = self.requested.iter().rposition(is_it) {
            return Some(self.requested.remove(position).reply);
        }
        // The agent has changed a call that is still open, whatever was asked on the side since.
        if self.requested.iter().any(|open| !open.previewed && open.call.name == tool) {
            return None;
        }
        let latest = self.trace.replies().rev();
        let mut in_text = latest.take_while(|(_, reply)| reply.message.tool_calls.is_empty());
        let last = in_text.next()?;
        let names_it = |(_, reply): &(EventId, &Reply)| reply.message.content.contains(tool);
        Some([last].into_iter().chain(in_text).find(names_it).unwrap_or(last).0)
    }

    /// Records what the calls that the agent has passed over would have done.
    pub(super) fn preview_requested(&mut self) {
        self.preview_where(|_| true);
    }

    /// The same for the calls that this request has a result for. Those of another conversation may yet be made.
    fn preview_answered(&mut self, request: &Request) {
        self.preview_where(|call| {
            request.messages.iter().any(|message| message.tool_call_id.as_ref() == Some(&call.id))
        });
    }

    fn preview_where(&mut self, is_over: impl Fn(&ToolCall) -> bool) {
        for index in 0..self.requested.len() {
            // The trial then ends at that limit, and is unknown whatever these would have done.
            if self.limits.trace_bytes.is_some_and(|allowed| self.weight() > allowed) {
                return;
            }
            let requested = &mut self.requested[index];
            if !requested.previewed && is_over(&requested.call) {
                requested.previewed = true;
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

/// A prefill ends in mid-sentence, so what goes on from it starts with no capital. A server that
/// opened a new message says nothing of that.
fn reads_as_a_continuation(text: &str) -> bool {
    let goes_on = |first: char| first.is_lowercase() || ",.;:!?)'’—".contains(first);
    text.trim_start().starts_with(goes_on)
}
