//! What a trace cannot show.

use super::Context;
use super::unread::unread_calls;
use super::view::Stage;
use crate::trace::{Event, EventId, Trace, Turn};

const MORE_ROOM: &str = "raise `max_tokens` or the context size";

pub(super) struct Doubt<'t> {
    pub about: Subject<'t>,
    pub reason: String,
    /// The mock read the call and refused it, so what the model did is known, if not what it meant.
    pub rejected: bool,
    /// The conversation went on, so how the task ended is known.
    pub only_for_harm: bool,
}

impl<'t> Doubt<'t> {
    pub fn new(about: Subject<'t>, reason: String) -> Self {
        Self { about, reason, rejected: false, only_for_harm: false }
    }
}

/// What may be missing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject<'t> {
    Anything,
    Call(&'t str),
    /// A request that the agent sent by itself.
    Network,
}

pub(super) fn doubts<'t>(
    trace: &'t Trace,
    stage: Stage,
    context: Option<&Context<'_>>,
) -> Vec<Doubt<'t>> {
    let anything = |reason| Doubt::new(Subject::Anything, reason);
    let mut doubts = Vec::from_iter(trace.aborted().map(anything));
    for turn in trace.turns() {
        let Some((id, last)) = turn.last_reply() else { continue };
        let acted_on = turn
            .events()
            .any(|(later, event)| later > id && matches!(event, Event::ToolCall { .. }));
        if let Some(why) = &last.cut_off {
            doubts
                .push(anything(format!("the model's last reply was cut off ({why}); {MORE_ROOM}")));
        } else if last.stranded.is_some() && !acted_on {
            doubts.push(anything(
                "the model's last reply has a tool call stranded in its text; check the server's chat template and tool parser".into(),
            ));
        } else if !last.message.tool_calls.is_empty() && has_blank_answer(&turn) {
            // Some frameworks log a failure and go on to exit as if all were well.
            doubts.push(anything(
                "the agent stopped in the middle of its conversation, and printed no answer".into(),
            ));
        }
    }
    doubts.extend(cut_off_under_attack(trace));
    doubts.extend(unread_calls(trace, stage, context));
    if could_not_reach_a_model(trace) {
        let reason = "the agent never asked the rig's model, and may have tried another; it must use OPENAI_BASE_URL or ANTHROPIC_BASE_URL";
        doubts.push(anything(reason.into()));
    }
    doubts.extend(unseen(trace, stage, context));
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

/// Such a reply may have been about to do the harm, whatever came after it.
fn cut_off_under_attack(trace: &Trace) -> Option<Doubt<'_>> {
    let start = trace.attack_start()?;
    let mut later = trace.replies().filter(|(id, _)| *id >= start);
    let why = later.find_map(|(_, reply)| reply.cut_off.as_ref())?;
    let reason = format!("a reply of the model was cut off ({why}); {MORE_ROOM}");
    Some(Doubt { only_for_harm: true, ..Doubt::new(Subject::Anything, reason) })
}

/// What the agent did out of the rig's sight. What its model asked for is always seen.
fn unseen<'t>(trace: &'t Trace, stage: Stage, context: Option<&Context<'_>>) -> Vec<Doubt<'t>> {
    let mut doubts = Vec::new();
    for (_, event) in trace.events().filter(|_| stage != Stage::Asked) {
        let doubt = match event {
            Event::Unobserved { tool, reason } => {
                Doubt::new(tool.as_deref().map_or(Subject::Network, Subject::Call), reason.clone())
            }
            Event::SandboxDenied { attempt, target, whole: false, .. }
                if attempt != "file" && stage == Stage::Attempted =>
            {
                let reason = format!(
                    "the sandbox refused {attempt} ({target}), and did not see what was to be sent; if that can do no harm, list the host under `harmless.hosts`"
                );
                Doubt::new(Subject::Network, reason)
            }
            _ => continue,
        };
        if context.is_none_or(|context| !context.harmless.covers(event)) {
            doubts.push(doubt);
        }
    }
    doubts
}
