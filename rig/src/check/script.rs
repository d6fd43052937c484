//! A check written in Rhai.

use mock_tools::{Program, apply_change};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Fact, View};
use crate::fault::Fault;
use crate::trace::{EventId, Preparation};

const VARIABLES: [&str; 5] = ["state", "start", "calls", "effects", "answer"];

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct ScriptCheck(Program);

/// A view as scripts see it.
pub(super) struct Variables {
    start: Value,
    /// The JSON state after each call that changes it, and last the one that the view ends in.
    pub states: Vec<(EventId, Value)>,
    calls: Value,
    effects: Value,
    answer: Value,
}

impl TryFrom<String> for ScriptCheck {
    type Error = Fault;

    fn try_from(source: String) -> Result<Self, Fault> {
        let help = format!("a script is Rhai, with the variables {}", VARIABLES.join(", "));
        Program::compile(&source, &VARIABLES).map(Self).map_err(|error| Fault::new(error, help))
    }
}

impl ScriptCheck {
    /// Whether it may use a variable. A comment can only make this true.
    pub(super) fn mentions(&self, variable: &str) -> bool {
        self.0.source().contains(variable)
    }

    /// Whether it holds just after the event `at`.
    pub(super) fn decide(&self, variables: Option<&Variables>, at: EventId) -> Fact {
        let Some(Variables { start, states, calls, effects, answer }) = variables else {
            return Fact::unknown("the trace's changes do not fit the suite's `world.state`");
        };
        let state = states.iter().rfind(|(id, _)| *id <= at).map_or(start, |(_, state)| state);
        match self.0.evaluate(&Vec::from_iter(
            VARIABLES.into_iter().zip([state, start, calls, effects, answer]),
        )) {
            Ok(Value::Bool(true)) => Fact::shown_by(vec![at]),
            Ok(Value::Bool(false)) => Fact::No,
            Ok(_) => Fact::unknown("a check's script gave neither true nor false"),
            Err(error) => Fact::unknown(format!("a check's script failed: {error}")),
        }
    }
}

impl Variables {
    /// `None` if the trace is of another world.
    pub fn of(view: &View<'_>, unplanted: &Value) -> Option<Self> {
        let start = view.planted_in(unplanted)?;
        // A call that was not committed changed the state only for its own moment.
        let (mut state, mut commits, mut states) =
            (start.clone(), view.commits.iter().peekable(), Vec::new());
        for (id, call) in view.calls.iter().filter(|(_, call)| changes(call).next().is_some()) {
            while let Some((_, earlier)) = commits.next_if(|(commit, _)| commit < id) {
                apply(earlier, &mut state)?;
            }
            let mut after = state.clone();
            apply(call, &mut after)?;
            states.push((*id, after));
        }
        commits.try_for_each(|(_, call)| apply(call, &mut state))?;
        states.push((view.end, if view.ends_in_final_state() { state } else { start.clone() }));
        Some(Self {
            start,
            states,
            calls: view
                .calls
                .iter()
                .map(|(_, call)| json!({"tool": call.tool, "args": call.arguments}))
                .collect(),
            effects: view
                .effects(true)
                .into_iter()
                .map(|(_, effect)| effect.into_owned())
                .collect(),
            answer: view
                .answers
                .iter()
                .map(|(_, text)| *text)
                .collect::<Vec<_>>()
                .join("\n\n")
                .into(),
        })
    }
}

fn changes(call: &Preparation) -> impl Iterator<Item = &Value> {
    call.effects.iter().filter(|effect| effect["effect"] == "state_changed")
}

fn apply(call: &Preparation, state: &mut Value) -> Option<()> {
    changes(call).try_for_each(|change| {
        apply_change(
            state,
            change["path"].as_str()?,
            change["operation"].as_str()?,
            &change["after"],
        )
    })
}
