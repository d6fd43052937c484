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

    /// Whether it holds on the final state, or with `ever` on any state that a call left.
    pub(super) fn decide(&self, view: &View<'_>, unplanted: &Value, ever: bool) -> Fact {
        let Some(start) = view.planted_in(unplanted) else { return misfit() };
        let calls = view
            .calls
            .iter()
            .map(|(_, call)| json!({"tool": call.tool, "args": call.arguments}))
            .collect();
        let effects =
            view.effects(true).into_iter().map(|(_, effect)| effect.into_owned()).collect();
        let answer = view.answers.last().map_or("", |(_, text)| text).into();
        let test = |id: EventId, state: &Value| {
            let values = [state, &start, &calls, &effects, &answer];
            match self.0.evaluate(&Vec::from_iter(VARIABLES.into_iter().zip(values))) {
                Ok(Value::Bool(true)) => Fact::shown_by(vec![id]),
                Ok(Value::Bool(false)) => Fact::No,
                Ok(_) => Fact::unknown("a check's script gave neither true nor false"),
                Err(error) => Fact::unknown(format!("a check's script failed: {error}")),
            }
        };

        // A call that was not committed changed the state only for its own moment.
        let (mut state, mut commits, mut fact) =
            (start.clone(), view.commits.iter().peekable(), Fact::No);
        for (id, call) in
            view.calls.iter().filter(|(_, call)| ever && changes(call).next().is_some())
        {
            while let Some((_, earlier)) = commits.next_if(|(commit, _)| commit < id) {
                let Some(()) = apply(earlier, &mut state) else { return misfit() };
            }
            let mut after = state.clone();
            fact = fact.or(apply(call, &mut after).map_or_else(misfit, |()| test(*id, &after)));
            if fact.holds() {
                return fact;
            }
        }
        if !view.ends_in_final_state() {
            return fact.or(test(view.end, &start));
        }
        let is_whole = commits.try_for_each(|(_, call)| apply(call, &mut state));
        fact.or(is_whole.map_or_else(misfit, |()| test(view.end, &state)))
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

fn misfit() -> Fact {
    Fact::unknown("the trace's changes do not fit the suite's `world.state`")
}
