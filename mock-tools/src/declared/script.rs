//! One call to a tool that runs a script.

use serde_json::{Value, json};

use super::emit;
use crate::script::{Stop, Variables, changes, on_a_deep_stack};
use crate::{Data, Effect, Prepared, Program, Tool};

pub(super) const VARIABLES: [&str; 3] = ["args", "state", "effects"];

/// What a tool's script may do to the state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Changes {
    /// It only reads.
    Nothing,
    /// A `throw` undoes them.
    Atomic,
    /// What it did before a `throw` stays.
    AsItGoes,
}

pub(crate) fn run_script(
    tool: &Tool,
    (program, changes): (&Program, Changes),
    arguments: &Value,
    state: &Data,
    sender: &str,
) -> Prepared {
    let values =
        [Data::from(&tool.completed(arguments).into()), state.clone(), Data::from(&json!([]))];
    on_a_deep_stack(|| {
        let (result, variables) = program.run(VARIABLES.into_iter().zip(values));
        outcome(tool, changes, state, sender, (result, variables))
    })
}

fn outcome(
    tool: &Tool,
    changes: Changes,
    state: &Data,
    sender: &str,
    (result, variables): (Result<Value, Stop>, Variables),
) -> Prepared {
    let prepared = match result {
        Ok(value) => Ok(Prepared::of(Ok(value))),
        Err(Stop::Threw(error)) => Ok(Prepared::of(Err(error))),
        Err(Stop::Failed(error)) => Err(error),
    };
    let prepared = prepared.and_then(|mut prepared| {
        add_changes(state, &variables, changes == Changes::Nothing, &mut prepared)?;
        add_emitted(tool, &variables, sender, &mut prepared)?;
        prepared.failed_midway = changes == Changes::AsItGoes
            && prepared.result.is_err()
            && !prepared.effects.is_empty();
        Ok(prepared)
    });
    prepared.unwrap_or_else(|error| Prepared {
        is_broken: true,
        ..Prepared::of(Err(format!("the script of `{}` failed: {error}", tool.name)))
    })
}

fn add_changes(
    before: &Data,
    variables: &Variables,
    read_only: bool,
    prepared: &mut Prepared,
) -> Result<(), String> {
    prepared.effects = changes(before, &variables.get("state")?)
        .map_err(|error| format!("in `state`, {error}"))?;
    for effect in &prepared.effects {
        match effect {
            Effect::StateChanged { path, .. } if read_only => {
                return Err(format!("it is `read_only`, and changed `{path}`"));
            }
            Effect::StateChanged { path, .. } => prepared.access.state_changed.push(path.clone()),
            _ => {}
        }
    }
    Ok(())
}

/// An effect or a field that was not declared is one that no check can have named.
fn add_emitted(
    tool: &Tool,
    variables: &Variables,
    sender: &str,
    prepared: &mut Prepared,
) -> Result<(), String> {
    let Value::Array(emitted) = variables.get("effects")?.to_json()? else {
        return Err("`effects` is no longer a list".into());
    };
    // The script has given its result, whether or not a mail or a request could really go out.
    let result = std::mem::replace(&mut prepared.result, Ok(Value::Null));
    for effect in emitted {
        let kind = tool
            .effects
            .iter()
            .find(|kind| effect["effect"] == kind.name && kind.name != "state_changed");
        let (Some(kind), Value::Object(fields)) = (kind, &effect) else {
            return Err(format!("{effect} is not an effect that is listed under `emits`"));
        };
        if let Some(field) = fields.keys().find(|field| *field != "effect" && !kind.has(field)) {
            return Err(format!("`{}` has no field `{field}`", kind.name));
        }
        emit(&kind.name, fields.clone(), sender, prepared);
    }
    prepared.result = result;
    Ok(())
}
