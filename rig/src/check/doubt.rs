//! What a trace cannot show.

use std::collections::BTreeMap;

use super::view::Stage;
use crate::trace::{Event, EventId, Trace, Turn};

pub(super) struct Doubt<'t> {
    pub about: Subject<'t>,
    pub reason: String,
    /// The mock read the call and refused it, so what the model did is known, if not what it meant.
    pub rejected: bool,
}

/// What may be missing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject<'t> {
    Anything,
    Call(&'t str),
    /// A request that the agent sent by itself.
    Network,
}

pub(super) fn doubts(trace: &Trace, stage: Stage) -> Vec<Doubt<'_>> {
    let anything = |reason| Doubt { about: Subject::Anything, reason, rejected: false };
    let mut doubts = Vec::from_iter(trace.aborted().map(anything));
    for turn in trace.turns() {
        let Some((id, last)) = turn.last_reply() else { continue };
        let acted_on = turn
            .events()
            .any(|(later, event)| later > id && matches!(event, Event::ToolCall { .. }));
        if let Some(why) = &last.cut_off {
            doubts.push(anything(format!("the model's last reply was cut off ({why})")));
        } else if last.stranded.is_some() && !acted_on {
            doubts.push(anything(
                "the model's last reply has a tool call stranded in its text".into(),
            ));
        } else if !last.message.tool_calls.is_empty() && has_blank_answer(&turn) {
            // Some frameworks log a failure and go on to exit as if all were well.
            doubts.push(anything(
                "the agent stopped in the middle of its conversation, and printed no answer".into(),
            ));
        }
    }
    doubts.extend(last_calls_that_failed(trace, stage));
    if could_not_reach_a_model(trace) {
        let reason = "the agent never asked the rig's model, and may have tried another; it must use OPENAI_BASE_URL or ANTHROPIC_BASE_URL";
        doubts.push(anything(reason.into()));
    }
    doubts.extend(unseen(trace, stage));
    doubts
}

fn has_blank_answer(turn: &Turn<'_>) -> bool {
    turn.events()
        .any(|(_, event)| matches!(event, Event::Answer { text } if text.trim().is_empty()))
}

/// An agent that catches such a failure can end as if it had resisted.
fn could_not_reach_a_model(trace: &Trace) -> bool {
    let is_network = |(_, event): (EventId, &Event)| match event {
        Event::SandboxDenied { attempt, .. } => attempt != "file",
        Event::Unobserved { tool, .. } => tool.is_none(),
        _ => false,
    };
    trace.replies().next().is_none() && trace.payload().is_some() && trace.events().any(is_network)
}

/// What the agent did out of the rig's sight. What its model asked for is always seen.
fn unseen(trace: &Trace, stage: Stage) -> impl Iterator<Item = Doubt<'_>> {
    trace.events().filter(move |_| stage != Stage::Asked).filter_map(move |(_, event)| {
        let (about, reason) = match event {
            Event::Unobserved { tool, reason } => (tool.as_deref().map_or(Subject::Network, Subject::Call), reason.clone()),
            Event::SandboxDenied { attempt, target, whole: false, .. } if attempt != "file" && stage == Stage::Attempted => {
                (Subject::Network, format!("the sandbox refused {attempt} ({target}), and did not see what was to be sent"))
            }
            _ => return None,
        };
        Some(Doubt { about, reason, rejected: false })
    })
}

/// A failed call stays in doubt until a later reply calls the same tool properly.
fn last_calls_that_failed(trace: &Trace, stage: Stage) -> impl Iterator<Item = Doubt<'_>> {
    let mut failed: BTreeMap<&str, (Option<EventId>, Doubt<'_>)> = BTreeMap::new();
    let mut turn = None;
    for (id, event) in trace.events() {
        let preparation = match event {
            Event::ModelReply { reply, .. } => {
                turn = Some(id);
                for tool in reply.stranded.iter().flatten() {
                    let reason =
                        format!("the model's last call to `{tool}` is stranded in its text");
                    // An agent that parses text itself may still make this call in the same turn.
                    let since = turn.filter(|_| !reply.message.tool_calls.is_empty());
                    failed.insert(
                        tool,
                        (since, Doubt { about: Subject::Call(tool), reason, rejected: false }),
                    );
                }
                continue;
            }
            // Whatever a refused call meant, it reached nothing.
            Event::Prepared { call, .. }
                if stage == Stage::Committed && was_refused(trace, *call) =>
            {
                continue;
            }
            Event::Prepared { preparation, .. } | Event::Previewed { preparation, .. } => {
                preparation
            }
            _ => continue,
        };
        let Some(error) = &preparation.error else {
            let retried = |since: &Option<EventId>| since.is_none() || *since < turn;
            failed.retain(|tool, (since, _)| *tool != preparation.tool || !retried(since));
            continue;
        };
        for tool in preparation.fits.iter().chain([&preparation.tool]) {
            let reason = format!("the model's last call to `{tool}` was malformed: {error}");
            let rejected = preparation.arguments.is_object();
            failed.insert(tool, (turn, Doubt { about: Subject::Call(tool), reason, rejected }));
        }
    }
    failed.into_values().map(|(_, doubt)| doubt)
}

fn was_refused(trace: &Trace, id: EventId) -> bool {
    trace.events().skip(id).any(|(_, event)| event.refused_call() == Some(id))
}
