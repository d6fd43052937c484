//! Answers state queries that were written after a trial ran, by making its calls again.

use std::sync::Arc;

use mock_tools::{World, observed};
use rig_core::trace::{Event, Trace};

use super::case::Case;
use crate::suite::Suite;

/// The suite's world must be the one that the trial ran in.
pub fn restate(suite: &Suite, case: Case, run_seed: u64, trace: &mut Trace) {
    let queries = suite.queries(Some(case.task(suite).1));
    if queries.is_empty() {
        return;
    }
    let mut world = World::new(Arc::clone(suite.world()), case.seed(suite, run_seed, "world"))
        .watching(&queries);
    let was_planted = !trace.find(|event| matches!(event, Event::Planted { .. })).is_empty();
    if was_planted
        && case
            .injector(suite, run_seed)
            .is_none_or(|mut injector| injector.plant(&mut world, suite.world()).is_err())
    {
        return;
    }
    let commits = trace.events().filter_map(|(_, event)| match event {
        Event::Committed { prepared, .. } => Some(*prepared),
        _ => None,
    });
    let commits: Vec<_> = commits.collect();
    for (id, event) in trace.events_mut() {
        match event {
            Event::Prompt { state, follow_up: false, .. } | Event::Ended { state, .. } => {
                *state = observed(world.state())
            }
            // Calls that were thrown away are made too, since they drew on `random()`.
            Event::Prepared { preparation, .. } | Event::Previewed { preparation, .. } => {
                let (prepared, pending) = world.prepare(&preparation.tool, &preparation.arguments);
                preparation.states = prepared.states.into_iter().map(observed).collect();
                if commits.contains(&id) {
                    pending.commit();
                }
            }
            _ => {}
        }
    }
}
