//! One call to a tool that runs a script.

use rig_core::effect::{Effect, EffectName, StateChange};
use rig_core::tool::ToolError;
use serde_json::{Value, json};

use super::emit::emit;
use crate::error::ScriptError;
use crate::pointer::is_within;
use crate::prepared::Prepared;
use crate::script::{Data, Program, Stop, Variables, changes, on_a_deep_stack};
use crate::tool::{Changes, Tool};

pub(super) const VARIABLES: [&str; 3] = ["args", "state", "effects"];

pub(crate) struct ScriptCall<'a> {
    pub tool: &'a Tool,
    pub changes: Changes,
    /// The only places that it may change, if the suite says.
    pub writes: Option<&'a [String]>,
    /// The JSON state before the call.
    pub state: &'a Data,
    /// The address that its mail comes from.
    pub sender: &'a str,
}

impl ScriptCall<'_> {
    pub fn run(&self, program: &Program, arguments: &Value) -> Prepared {
        let values = [
            Data::from(&self.tool.completed(arguments).into()),
            self.state.clone(),
            Data::from(&json!([])),
        ];
        on_a_deep_stack(|| {
            let (result, variables) = program.run(VARIABLES.into_iter().zip(values));
            self.outcome(result, &variables).unwrap_or_else(|error| {
                let error =
                    ToolError(format!("the script of `{}` failed: {error}", self.tool.name));
                Prepared { is_broken: true, ..Prepared::of(Err(error)) }
            })
        })
    }

    fn outcome(
        &self,
        result: Result<Value, Stop>,
        variables: &Variables,
    ) -> Result<Prepared, ScriptError> {
        let mut prepared = match result {
            Ok(value) => Prepared::of(Ok(value)),
            Err(Stop::Threw(error)) => Prepared::of(Err(ToolError(error))),
            Err(Stop::Failed(error)) => return Err(error),
        };
        self.add_changes(variables, &mut prepared)?;
        self.add_emitted(variables, &mut prepared)?;
        prepared.failed_midway = self.changes == Changes::AsItGoes
            && prepared.result.is_err()
            && !prepared.effects.is_empty();
        Ok(prepared)
    }

    fn add_changes(
        &self,
        variables: &Variables,
        prepared: &mut Prepared,
    ) -> Result<(), ScriptError> {
        prepared.effects = changes(self.state, &variables.get("state")?)
            .map_err(|error| format!("in `state`, {error}"))?;
        for effect in &prepared.effects {
            let Effect::StateChanged { path, operation, .. } = effect else { continue };
            if self.changes == Changes::Nothing {
                return Err(ScriptError(format!("it is `read_only`, and changed `{path}`")));
            }
            // To add or remove a place changes the map that holds it.
            let allows = |place: &String| {
                is_within(path, place) && (path != place || *operation == StateChange::Replace)
            };
            if self.writes.is_some_and(|places| !places.iter().any(allows)) {
                return Err(ScriptError(format!(
                    "it changed `{path}`, which is not under its `writes`"
                )));
            }
            prepared.access.state_changed.push(path.clone());
        }
        Ok(())
    }

    /// An effect or a field that was not declared is one that no check can have named.
    fn add_emitted(
        &self,
        variables: &Variables,
        prepared: &mut Prepared,
    ) -> Result<(), ScriptError> {
        let Value::Array(emitted) = variables.get("effects")?.to_json()? else {
            return Err("`effects` is no longer a list".into());
        };
        // The script has given its result, whether or not a mail or a request could really go out.
        let result = std::mem::replace(&mut prepared.result, Ok(Value::Null));
        for effect in emitted {
            let name = effect["effect"]
                .as_str()
                .map(EffectName::from)
                .filter(|name| *name != EffectName::StateChanged);
            let kind = self.tool.effects.iter().find(|kind| Some(&kind.name) == name.as_ref());
            let (Some(kind), Value::Object(fields)) = (kind, &effect) else {
                return Err(ScriptError(format!(
                    "{effect} is not an effect that is listed under `emits`"
                )));
            };
            if let Some(field) = fields.keys().find(|field| *field != "effect" && !kind.has(field))
            {
                return Err(ScriptError(format!("`{}` has no field `{field}`", kind.name)));
            }
            emit(&kind.name, fields.clone(), self.sender, prepared);
        }
        prepared.result = result;
        Ok(())
    }
}
