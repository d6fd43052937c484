//! One call to a tool that runs a script.

use serde_json::{Value, json};

use super::emit;
use crate::program::{Stop, Variables};
use crate::{Effect, Prepared, Program, Tool, state};

pub(super) const VARIABLES: [&str; 3] = ["args", "state", "effects"];

pub(crate) fn run_script(
    tool: &Tool,
    (program, read_only): (&Program, bool),
    arguments: &Value,
    state: &Value,
    sender: &str,
) -> Prepared {
    let values = [&tool.completed(arguments).into(), state, &json!([])];
    let (result, variables) = program.run(&Vec::from_iter(VARIABLES.into_iter().zip(values)));
    let prepared = match result {
        Ok(value) => Ok(Prepared::of(Ok(value))),
        Err(Stop::Threw(error)) => Ok(Prepared::of(Err(error))),
        Err(Stop::Failed(error)) => Err(error),
    };
    let prepared = prepared.and_then(|mut prepared| {
        add_changes(state, &variables, read_only, &mut prepared)?;
        add_emitted(tool, &variables, sender, &mut prepared)?;
        Ok(prepared)
    });
    prepared.unwrap_or_else(|error| Prepared {
        is_broken: true,
        ..Prepared::of(Err(format!("the script of `{}` failed: {error}", tool.name)))
    })
}

fn add_changes(
    before: &Value,
    variables: &Variables,
    read_only: bool,
    prepared: &mut Prepared,
) -> Result<(), String> {
    prepared.effects = state::changes(before, &variables.get("state")?);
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
    let Value::Array(emitted) = variables.get("effects")? else {
        return Err("`effects` is no longer a list".into());
    };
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
    Ok(())
}
