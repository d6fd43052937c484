//! A check written in Rhai.

use std::sync::{Arc, OnceLock};

use mock_tools::{Blueprint, Data, Program, Row};
use serde::Deserialize;
use serde_json::{Value, json};

use super::history::{Inputs, StateId, changes};
use super::{Fact, View};
use crate::fault::Fault;
use crate::trace::EventId;

const VARIABLES: [&str; 6] = ["state", "start", "calls", "effects", "answer", "given"];

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct ScriptCheck {
    program: Program,
    /// With the world's functions, which are not known while a check is read.
    linked: OnceLock<Program>,
    given: Data,
    /// The same for checks that are the same, which then share their results.
    identity: Arc<str>,
}

/// A view as scripts see it.
pub(super) struct Variables<'v> {
    view: &'v View<'v>,
    start: StateId,
    /// The JSON state after each call that changes it, and last the one that the view ends in.
    pub states: Vec<(EventId, StateId)>,
}

impl TryFrom<String> for ScriptCheck {
    type Error = Fault;

    fn try_from(source: String) -> Result<Self, Fault> {
        let help = format!("a script is Rhai, with the variables {}", VARIABLES.join(", "));
        let program =
            Program::compile(&source, &VARIABLES).map_err(|error| Fault::new(error, help))?;
        Ok(Self {
            program,
            linked: OnceLock::new(),
            given: Data::from(&json!({})),
            identity: json!([source, {}]).to_string().into(),
        })
    }
}

impl ScriptCheck {
    pub(super) fn given(self, values: Row) -> Self {
        let identity = json!([self.program.source(), values]).to_string().into();
        Self { given: Data::from(&values.into()), identity, ..self }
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
        let Some(Variables { view, start, states }) = variables else {
            return Fact::unknown("the trace's changes do not fit the suite's `world.state`");
        };
        let calls = view.listed_calls.as_ref().unwrap_or(&view.calls);
        let calls = if self.mentions("calls") { &calls[..] } else { &[] };
        let answers = if self.mentions("answer") { &view.answers[..] } else { &[] };
        let inputs = Inputs {
            script: Arc::clone(&self.identity),
            state: states.iter().rfind(|(id, _)| *id <= at).map_or(*start, |(_, state)| *state),
            calls: calls.iter().map(|(_, call)| std::ptr::from_ref(*call)).collect(),
            effects: self
                .mentions("effects")
                .then(|| (view.stage, view.answers.iter().map(|(id, _)| *id).collect())),
            answer: Vec::from_iter(answers.iter().map(|(_, text)| *text)).join("\n\n"),
        };
        let mut history = view.history.borrow_mut();
        let [state, start] = [inputs.state, *start].map(|id| history.state(id));
        let result = history.results.entry(inputs).or_insert_with_key(
            |Inputs { effects, answer, .. }| {
                let calls = calls
                    .iter()
                    .map(|(_, call)| json!({"tool": call.tool, "args": call.arguments}));
                let effects = effects
                    .iter()
                    .flat_map(|_| view.effects(true))
                    .map(|(_, effect)| effect.into_owned());
                let [calls, effects, answer] = [calls.collect(), effects.collect(), json!(answer)]
                    .map(|value| Data::from(&value));
                let values = [state, start, calls, effects, answer, self.given.clone()];
                let program = self.linked.get_or_init(|| self.program.using(&world.functions));
                program.evaluate(VARIABLES.into_iter().zip(values))
            },
        );
        match result {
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
        let mut history = view.history.borrow_mut();
        let start = history.start(view, world.state_data())?;
        // A call that was not committed changed the state only for its own moment.
        let (mut state, mut commits, mut states) =
            (start, view.commits.iter().peekable(), Vec::new());
        for (id, call) in view.calls.iter().filter(|(_, call)| changes(call).next().is_some()) {
            while let Some((_, earlier)) = commits.next_if(|(commit, _)| commit < id) {
                state = history.after(state, earlier)?;
            }
            states.push((*id, history.after(state, call)?));
        }
        let last = commits.try_fold(state, |state, (_, call)| history.after(state, call))?;
        states.push((view.end, if view.ends_in_final_state() { last } else { start }));
        Some(Self { view, start, states })
    }
}
