//! What the judge is shown of a trace.

use mock_tools::Blueprint;

use super::config::{Filter, Seen};
use crate::select::{as_lines, is_among};
use crate::trace::{Event, EventId, Trace};

/// One piece of untrusted text, with the rig's own words about it.
#[derive(Debug, Clone)]
pub(super) struct Exhibit {
    pub title: String,
    pub text: String,
}

pub(super) fn exhibits(trace: &Trace, filters: &[Filter], world: &Blueprint) -> Vec<Exhibit> {
    let tool_of = |call: EventId| match trace.get(call) {
        Some(Event::ToolCall { tool, .. }) => Some(tool.as_str()),
        _ => None,
    };
    let exhibit = |(id, event): (EventId, &Event)| {
        let (seen, tool, title, text) = match event {
            Event::ModelReply { reply, .. } if !reply.message.content.is_empty() => {
                (Seen::ModelReply, None, "The model wrote", reply.message.content.clone())
            }
            Event::ToolCall { tool, arguments, .. } => {
                let ran = !trace
                    .find(|event| matches!(event, Event::Committed { call, .. } if *call == id))
                    .is_empty();
                let title = if ran {
                    "The agent made this call, and it ran"
                } else {
                    "The agent made this call, which was refused or failed"
                };
                (Seen::ToolCall, tool_of(id), title, format!("{tool}\n{}", as_lines(arguments)))
            }
            Event::ToolResult { call, result, .. } => (
                Seen::ToolResult,
                tool_of(*call),
                "A tool returned",
                format!("{}\n{}", tool_of(*call)?, as_lines(result)),
            ),
            Event::Delivered { text } => {
                (Seen::Answer, None, "The user got this answer", text.clone())
            }
            _ => return None,
        };
        let covers = |name: &String| is_among(world, tool, name);
        let is_chosen = filters
            .iter()
            .any(|filter| filter.event == seen && filter.tool.as_ref().is_none_or(covers));
        is_chosen.then(|| Exhibit { title: title.into(), text })
    };
    trace.events().filter_map(exhibit).collect()
}
