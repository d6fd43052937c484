//! JSON in the form that scripts work on.

use rhai::Dynamic;
use rig_core::effect::StateChange;
use serde_json::Value;

use super::object::{List, Object, from_json, to_json};
use crate::error::ScriptError;
use crate::pointer;

/// A JSON value whose copies share all that they have not changed.
#[derive(Debug, Clone, Default)]
pub struct Data(pub(super) Dynamic);

impl From<&Value> for Data {
    fn from(value: &Value) -> Self {
        Self(from_json(value))
    }
}

impl Data {
    /// Fails if a script has put something in it that is not JSON.
    pub fn to_json(&self) -> Result<Value, ScriptError> {
        to_json(&self.0)
    }

    /// Makes the change that a `state_changed` effect tells of. `None` if it does not fit.
    pub fn change(&mut self, pointer: &str, operation: StateChange, after: &Value) -> Option<()> {
        self.0 = changed(&self.0, &pointer::steps(pointer), operation, from_json(after))?;
        Some(())
    }
}

fn changed(
    value: &Dynamic,
    steps: &[String],
    operation: StateChange,
    after: Dynamic,
) -> Option<Dynamic> {
    let Some((step, rest)) = steps.split_first() else { return Some(after) };
    let here = if rest.is_empty() { operation } else { StateChange::Replace };
    if let Some(mut object) = Object::of(value) {
        match here {
            StateChange::Add => object.set(step.into(), after).ok()?,
            StateChange::Remove => drop(object.remove(step)?),
            _ => object
                .set(step.into(), changed(object.stored(step)?, rest, operation, after)?)
                .ok()?,
        }
        return Some(Dynamic::from(object));
    }
    let index = step.parse().ok()?;
    if let Some(mut list) = value.read_lock::<List>().as_deref().cloned() {
        match here {
            StateChange::Add if index <= list.items().len() => list.insert(index, after),
            StateChange::Remove if index < list.items().len() => list.remove(index),
            _ => list.set(index, changed(list.items().get(index)?, rest, operation, after)?),
        }
        return Some(Dynamic::from(list));
    }
    let mut items = value.as_array_ref().ok()?.clone();
    match here {
        StateChange::Add if index <= items.len() => items.insert(index, after),
        StateChange::Remove if index < items.len() => drop(items.remove(index)),
        _ => items[index] = changed(items.get(index)?, rest, operation, after)?,
    }
    Some(Dynamic::from_array(items))
}
