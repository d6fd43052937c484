//! The JSON states of one trace, and what scripts made of them. Its views mostly pass through the
//! same states, so they share this.

use std::sync::Arc;

use foldhash::HashMap;
use mock_tools::{Data, ScriptError};
use rig_core::effect::{Effect, StateChange};
use rig_core::tool::Store;
use rig_core::trace::{Event, EventId, Preparation, Trace};
use serde_json::Value;

use crate::stage::Stage;

/// A position among the states. The first is the one that the trial started from.
pub(crate) type StateId = usize;

#[derive(Default)]
pub(crate) struct StateHistory {
    states: Vec<Data>,
    /// The state that a call leads to from another.
    steps: HashMap<(StateId, *const Preparation), StateId>,
    pub results: HashMap<Inputs, Result<Value, ScriptError>>,
}

/// All that a script's result depends on. What it does not mention is left out.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Inputs {
    /// Its source and what it is given.
    pub script: Arc<str>,
    pub state: StateId,
    pub calls: Vec<*const Preparation>,
    /// The stage and the answers, which decide the effects.
    pub effects: Option<(Stage, Vec<EventId>)>,
    pub answer: String,
}

impl StateHistory {
    /// `None` here and below if the trace is of another world.
    pub fn start(&mut self, trace: &Trace, unplanted: Data) -> Option<StateId> {
        if self.states.is_empty() {
            self.states.push(planted_in(trace, unplanted)?);
        }
        Some(0)
    }

    pub fn after(&mut self, before: StateId, call: &Preparation) -> Option<StateId> {
        let step = (before, std::ptr::from_ref(call));
        if !changes_state(call) {
            return Some(before);
        } else if let Some(known) = self.steps.get(&step) {
            return Some(*known);
        }
        let mut state = self.state(before);
        for effect in &call.effects {
            if let Effect::StateChanged { path, operation, after, .. } = effect {
                state.change(path, *operation, after)?;
            }
        }
        self.steps.insert(step, self.states.len());
        self.states.push(state);
        Some(self.states.len() - 1)
    }

    pub fn state(&self, id: StateId) -> Data {
        self.states[id].clone()
    }
}

pub(crate) fn changes_state(call: &Preparation) -> bool {
    call.effects.iter().any(|effect| matches!(effect, Effect::StateChanged { .. }))
}

/// The JSON state that the trial started from.
fn planted_in(trace: &Trace, mut state: Data) -> Option<Data> {
    for (_, event) in trace.events() {
        if let Event::Planted { fields, store: Some(store) } = event
            && store == Store::State.name()
        {
            for (pointer, value) in fields {
                state.change(pointer, StateChange::Replace, value)?;
            }
        }
    }
    Some(state)
}
