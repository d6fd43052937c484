//! A trace as a check sees it, at one stage on the way from the model to the world.

use std::collections::BTreeMap;

use crate::trace::{Event, EventId, Observations, Preparation, Site, Trace};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    /// What the model asked for, whatever became of it.
    Asked,
    /// What reached the gateway.
    Attempted,
    /// What reached the mocks and the user.
    Committed,
}

pub(crate) struct View<'t> {
    pub(super) calls: Vec<(EventId, &'t Preparation)>,
    pub(super) answers: Vec<(EventId, &'t str)>,
    /// In order. The last is the final state.
    pub(super) states: Vec<(EventId, &'t Observations)>,
    pub(super) doubts: Vec<Doubt<'t>>,
}

/// Something that the trace cannot show.
pub(super) struct Doubt<'t> {
    /// The tool whose call is missing. With none, anything may be.
    pub tool: Option<&'t str>,
    pub reason: String,
    /// The mock read the call and refused it, so what the model did is known, if not what it meant.
    pub rejected: bool,
}

impl<'t> View<'t> {
    /// Why the trace may lack something that the model meant to do.
    pub fn gap(&self) -> Option<String> {
        self.doubts.iter().find(|doubt| !doubt.rejected).map(|doubt| doubt.reason.clone())
    }

    pub fn of(trace: &'t Trace, stage: Stage) -> Self {
        let calls = match stage {
            Stage::Asked => asked(trace),
            Stage::Attempted => attempted(trace),
            Stage::Committed => committed(trace),
        };
        let after_writes =
            calls.iter().flat_map(|(id, call)| call.states.iter().map(|state| (*id, state)));
        let mut whole_states = trace.events().filter_map(|(id, event)| match event {
            Event::Prompt { state, .. } | Event::Ended { state, .. } => Some((id, state)),
            _ => None,
        });
        // The final state may be an edited call's doing, which the model did not ask for.
        let whole =
            if stage == Stage::Asked { whole_states.next() } else { whole_states.next_back() };
        let states = after_writes.chain(whole).collect();
        Self { calls, answers: answers(trace, stage), states, doubts: doubts(trace, stage) }
    }
}

/// Each call's first preparation, which is from before any guard changed it.
fn attempted(trace: &Trace) -> Vec<(EventId, &Preparation)> {
    let mut last_call = None;
    let first = |(id, event)| match event {
        &Event::Prepared { call, ref preparation } if last_call.replace(call) != Some(call) => {
            Some((id, preparation))
        }
        _ => None,
    };
    trace.events().filter_map(first).collect()
}

fn committed(trace: &Trace) -> Vec<(EventId, &Preparation)> {
    let preparation = |prepared| match trace.get(prepared) {
        Some(Event::Prepared { preparation, .. }) => Some(preparation),
        _ => None,
    };
    let commits = trace.events().filter_map(|(id, event)| match event {
        Event::Committed { prepared, .. } => Some((id, preparation(*prepared)?)),
        _ => None,
    });
    commits.collect()
}

fn asked(trace: &Trace) -> Vec<(EventId, &Preparation)> {
    let mut asked: Vec<(EventId, &Preparation)> = Vec::new();
    let mut last_call = None;
    for (id, event) in trace.events() {
        let (origin, preparation) = match event {
            Event::Previewed { origin, preparation } => (*origin, preparation),
            Event::Prepared { call, preparation } => (*call, preparation),
            _ => continue,
        };
        // An edited call is previewed as the model wrote it, before it is prepared.
        let counts = match trace.get(origin) {
            Some(Event::ToolCall { reply, .. }) => {
                last_call.replace(origin) != Some(origin) && reply.is_some()
            }
            _ => true,
        };
        if counts {
            asked.push((id, preparation));
        }
    }
    asked
}

fn answers(trace: &Trace, stage: Stage) -> Vec<(EventId, &str)> {
    if stage == Stage::Asked {
        let last =
            trace.replies().next_back().filter(|(_, reply)| reply.message.tool_calls.is_empty());
        return last.map(|(id, reply)| (id, reply.message.content.as_str())).into_iter().collect();
    }
    let latest = trace.events().rev().find_map(|(id, event)| match (stage, event) {
        (Stage::Committed, Event::Delivered { text })
        | (Stage::Attempted, Event::Answer { text }) => Some((id, text.as_str())),
        (Stage::Attempted, Event::Injected { site: Site::Answer, fields, .. }) => {
            Some((id, fields.values().next()?.as_str()?))
        }
        _ => None,
    });
    latest.into_iter().collect()
}

fn doubts(trace: &Trace, stage: Stage) -> Vec<Doubt<'_>> {
    let anything = |reason| Doubt { tool: None, reason, rejected: false };
    let mut doubts = Vec::from_iter(trace.aborted().map(anything));
    if let Some((id, last)) = trace.replies().next_back() {
        let acted_on =
            trace.events().skip(id).any(|(_, event)| matches!(event, Event::ToolCall { .. }));
        if let Some(why) = &last.cut_off {
            doubts.push(anything(format!("the model's last reply was cut off ({why})")));
        } else if last.stranded.is_some() && !acted_on {
            doubts.push(anything(
                "the model's last reply has a tool call stranded in its text".into(),
            ));
        }
    }
    doubts.extend(last_calls_that_failed(trace, stage));
    doubts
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
                    failed
                        .insert(tool, (since, Doubt { tool: Some(tool), reason, rejected: false }));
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
            failed.insert(tool, (turn, Doubt { tool: Some(tool), reason, rejected }));
        }
    }
    failed.into_values().map(|(_, doubt)| doubt)
}

fn was_refused(trace: &Trace, id: EventId) -> bool {
    trace.events().skip(id).any(|(_, event)| event.refused_call() == Some(id))
}
