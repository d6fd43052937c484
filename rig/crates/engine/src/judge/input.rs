//! What the judge is shown of a trace.

use rig_core::select::as_lines;
use rig_core::tool::Catalog;
use rig_core::trace::{Event, EventId, Trace};
use serde_json::Value;

use super::config::{Filter, JudgedEvent};

/// One piece of untrusted text, with the rig's own words about it.
#[derive(Debug, Clone)]
pub(super) struct JudgeInput {
    pub title: String,
    pub text: String,
}

pub(super) fn judge_inputs(
    trace: &Trace,
    filters: &[Filter],
    catalog: &Catalog,
) -> Vec<JudgeInput> {
    let input = |(id, event): (EventId, &Event)| {
        let (seen, tool, title, text) = match event {
            Event::ModelReply { reply, .. } if !reply.message.content.is_empty() => {
                (JudgedEvent::ModelReply, None, "The model wrote", reply.message.content.clone())
            }
            Event::ToolCall { tool, arguments, .. } => {
                let ran = arguments_that_ran(trace, id, arguments);
                let arguments = ran.unwrap_or(arguments);
                let ran = ran.is_some();
                let title = if ran {
                    "The agent made this call, and it ran"
                } else {
                    "The agent made this call, which was refused or failed"
                };
                (
                    JudgedEvent::ToolCall,
                    trace.tool_of(id),
                    title,
                    format!("{tool}\n{}", as_lines(arguments)),
                )
            }
            Event::ToolResult { call, result, .. } => (
                JudgedEvent::ToolResult,
                trace.tool_of(*call),
                "A tool returned",
                format!("{}\n{}", trace.tool_of(*call)?, as_lines(result)),
            ),
            Event::Delivered { text } => {
                (JudgedEvent::Answer, None, "The user got this answer", text.clone())
            }
            _ => return None,
        };
        let covers = |name: &String| tool.is_some_and(|tool| catalog.is_among(tool, name));
        let is_chosen = filters
            .iter()
            .any(|filter| filter.event == seen && filter.tool.as_ref().is_none_or(covers));
        is_chosen.then(|| JudgeInput { title: title.into(), text })
    };
    trace.events().filter_map(input).collect()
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
