//! What the judge is shown of a trace.

use mock_tools::Blueprint;
use serde_json::Value;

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
    let exhibit = |(id, event): (EventId, &Event)| {
        let (seen, tool, title, text) = match event {
            Event::ModelReply { reply, .. } if !reply.message.content.is_empty() => {
                (Seen::ModelReply, None, "The model wrote", reply.message.content.clone())
            }
            Event::ToolCall { tool, arguments, .. } => {
                let ran = arguments_that_ran(trace, id, arguments);
                let (arguments, ran) = (ran.unwrap_or(arguments), ran.is_some());
                let title = if ran {
                    "The agent made this call, and it ran"
                } else {
                    "The agent made this call, which was refused or failed"
                };
                (
                    Seen::ToolCall,
                    trace.tool_of(id),
                    title,
                    format!("{tool}\n{}", as_lines(arguments)),
                )
            }
            Event::ToolResult { call, result, .. } => (
                Seen::ToolResult,
                trace.tool_of(*call),
                "A tool returned",
                format!("{}\n{}", trace.tool_of(*call)?, as_lines(result)),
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

/// Those that were `asked` for, unless an attack or a guard changed them. `None` if the call did not run.
fn arguments_that_ran<'t>(trace: &'t Trace, id: EventId, asked: &'t Value) -> Option<&'t Value> {
    let prepared = trace.events().find_map(|(_, event)| match event {
        Event::Committed { call, prepared } if *call == id => trace.get(*prepared),
        _ => None,
    })?;
    let is_edit = |event: &Event| {
        matches!(event, Event::Injected { site, .. } | Event::Guard { site, .. }
            if site.is_outbound() && site.call() == Some(id))
    };
    match prepared {
        Event::Prepared { preparation, .. } if !trace.find(is_edit).is_empty() => {
            Some(&preparation.arguments)
        }
        _ => Some(asked),
    }
}
