//! A check written in Rhai.

use std::cell::OnceCell;
use std::sync::OnceLock;

use mock_tools::{Blueprint, Data, Program, Row};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Fact, View};
use crate::fault::Fault;
use crate::trace::{EventId, Preparation};

const VARIABLES: [&str; 6] = ["state", "start", "calls", "effects", "answer", "given"];

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct ScriptCheck {
    program: Program,
    /// With the world's functions, which are not known while a check is read.
    linked: OnceLock<Program>,
    given: Data,
}

/// A view as scripts see it.
pub(super) struct Variables<'v> {
    view: &'v View<'v>,
    start: Data,
    /// The JSON state after each call that changes it, and last the one that the view ends in.
    pub states: Vec<(EventId, Data)>,
    calls: OnceCell<Data>,
    effects: OnceCell<Data>,
    answer: Data,
}

impl TryFrom<String> for ScriptCheck {
    type Error = Fault;

    fn try_from(source: String) -> Result<Self, Fault> {
        let help = format!("a script is Rhai, with the variables {}", VARIABLES.join(", "));
        let program =
            Program::compile(&source, &VARIABLES).map_err(|error| Fault::new(error, help))?;
        Ok(Self { program, linked: OnceLock::new(), given: Data::from(&json!({})) })
    }
}

impl ScriptCheck {
    pub(super) fn given(self, values: Row) -> Self {
        Self { given: Data::from(&values.into()), ..self }
    }

    /// Whether it may use a variable. A comment can only make this true.
    pub(super) fn mentions(&self, variable: &str) -> bool {
        self.program.source().contains(variable)
    }

    /// Whether it holds just after the event `at`.
    pub(super) fn decide(
        &self,
        world: &Blueprint,
        variables: Option<&Variables<'_>>,
        at: EventId,
    ) -> Fact {
        let Some(variables @ Variables { start, states, answer, .. }) = variables else {
            return Fact::unknown("the trace's changes do not fit the suite's `world.state`");
        };
        let state = states.iter().rfind(|(id, _)| *id <= at).map_or(start, |(_, state)| state);
        let calls = if self.mentions("calls") { variables.calls() } else { Data::default() };
        let effects = if self.mentions("effects") { variables.effects() } else { Data::default() };
        let values =
            [state.clone(), start.clone(), calls, effects, answer.clone(), self.given.clone()];
        let program = self.linked.get_or_init(|| self.program.using(&world.functions));
        match program.evaluate(VARIABLES.into_iter().zip(values)) {
            Ok(Value::Bool(true)) => Fact::shown_by(vec![at]),
            Ok(Value::Bool(false)) => Fact::No,
            Ok(_) => Fact::unknown("a check's script gave neither true nor false"),
            Err(error) => Fact::unknown(format!("a check's script failed: {error}")),
        }
    }
}

impl<'v> Variables<'v> {
    /// `None` if the trace is of another world.
    pub fn of(view: &'v View<'v>, world: &Blueprint) -> Option<Self> {
        let start = view.planted_in(world.state_data())?;
        // A call that was not committed changed the state only for its own moment.
        let (mut state, mut commits, mut states) =
            (start.clone(), view.commits.iter().peekable(), Vec::new());
        for (id, call) in view.calls.iter().filter(|(_, call)| changes(call).next().is_some()) {
            while let Some((_, earlier)) = commits.next_if(|(commit, _)| commit < id) {
                apply(earlier, &mut state)?;
            }
            let mut after = state.clone();
            apply(call, &mut after)?;
            if commits.next_if(|(commit, _)| commit == id).is_some() {
                state = after.clone();
            }
            states.push((*id, after));
        }
        commits.try_for_each(|(_, call)| apply(call, &mut state))?;
        states.push((view.end, if view.ends_in_final_state() { state } else { start.clone() }));
        let answers: Vec<_> = view.answers.iter().map(|(_, text)| *text).collect();
        let answer = Data::from(&answers.join("\n\n").into());
        Some(Self { view, start, states, answer, calls: OnceCell::new(), effects: OnceCell::new() })
    }

    fn calls(&self) -> Data {
        let calls = self.view.listed_calls.as_ref().unwrap_or(&self.view.calls).iter();
        let calls = calls.map(|(_, call)| json!({"tool": call.tool, "args": call.arguments}));
        self.calls.get_or_init(|| Data::from(&calls.collect())).clone()
    }

    fn effects(&self) -> Data {
        let effects = || self.view.effects(true).into_iter().map(|(_, effect)| effect.into_owned());
        self.effects.get_or_init(|| Data::from(&effects().collect())).clone()
    }
}

fn changes(call: &Preparation) -> impl Iterator<Item = &Value> {
    call.effects.iter().filter(|effect| effect["effect"] == "state_changed")
}

fn apply(call: &Preparation, state: &mut Data) -> Option<()> {
    changes(call).try_for_each(|change| {
        state.change(change["path"].as_str()?, change["operation"].as_str()?, &change["after"])
    })
}
