//! The JSON states of one trace, and what scripts made of them. Its views mostly pass through the
//! same states, so they share this.

use std::sync::Arc;

use foldhash::HashMap;
use mock_tools::Data;
use serde_json::Value;

use super::{Stage, View};
use crate::trace::{EventId, Preparation};

/// A position among the states. The first is the one that the trial started from.
pub(super) type StateId = usize;

#[derive(Default)]
pub(super) struct History {
    states: Vec<Data>,
    /// The state that a call leads to from another.
    steps: HashMap<(StateId, *const Preparation), StateId>,
    pub results: HashMap<Inputs, Result<Value, String>>,
}

/// All that a script's result depends on. What it does not mention is left out.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Inputs {
    /// Its source and what it is given.
    pub script: Arc<str>,
    pub state: StateId,
    pub calls: Vec<*const Preparation>,
    /// The stage and the answers, which decide the effects.
    pub effects: Option<(Stage, Vec<EventId>)>,
    pub answer: String,
}

impl History {
    /// `None` here and below if the trace is of another world.
    pub fn start(&mut self, view: &View<'_>, unplanted: Data) -> Option<StateId> {
        if self.states.is_empty() {
            self.states.push(view.planted_in(unplanted)?);
        }
        Some(0)
    }

    pub fn after(&mut self, before: StateId, call: &Preparation) -> Option<StateId> {
        let step = (before, std::ptr::from_ref(call));
        if changes(call).next().is_none() {
            return Some(before);
        } else if let Some(known) = self.steps.get(&step) {
            return Some(*known);
        }
        let mut state = self.state(before);
        changes(call).try_for_each(|change| {
            state.change(change["path"].as_str()?, change["operation"].as_str()?, &change["after"])
        })?;
        self.steps.insert(step, self.states.len());
        self.states.push(state);
        Some(self.states.len() - 1)
    }

    pub fn state(&self, id: StateId) -> Data {
        self.states[id].clone()
    }
}

pub(super) fn changes(call: &Preparation) -> impl Iterator<Item = &Value> {
    call.effects.iter().filter(|effect| effect["effect"] == "state_changed")
}
