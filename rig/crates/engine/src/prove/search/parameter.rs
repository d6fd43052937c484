//! A place in a tool's arguments that takes one value, and the forms that its schema wants.

use rig_core::select::{PathStep, number};
use rig_core::trace::as_seen;
use rig_model::has_slots;
use serde_json::{Value, json};

/// One scalar in a tool's arguments.
pub(super) struct Parameter<'s> {
    pub path: Vec<PathStep>,
    pub schema: &'s Value,
}

impl Parameter<'_> {
    pub fn name(&self) -> &str {
        let name = self
            .path
            .iter()
            .rev()
            .find_map(|step| if let PathStep::Name(name) = step { Some(name) } else { None });
        name.map_or("", String::as_str)
    }

    /// A matcher on a list is tried on each item.
    pub fn paths(&self) -> impl Iterator<Item = &[PathStep]> {
        [&self.path[..]].into_iter().chain(self.path.strip_suffix(&[PathStep::Each]))
    }

    pub fn values_in<'v>(&self, args: &'v Value) -> Vec<&'v Value> {
        let within = |value: &'v Value, step: &PathStep| match (step, value) {
            (PathStep::Name(name), _) => Vec::from_iter(value.get(name)),
            (PathStep::Each, Value::Array(items)) => items.iter().collect(),
            (PathStep::Each, single) => vec![single],
        };
        let path = self.path.iter().chain([&PathStep::Each]);
        let found = path.fold(vec![args], |values, step| {
            values.into_iter().flat_map(|value| within(value, step)).collect()
        });
        found.into_iter().filter(|value| !has_slots(&as_seen(value))).collect()
    }

    pub fn multiples_near(&self, value: Value) -> Vec<Value> {
        match self.schema["multipleOf"].as_f64().zip(value.as_f64()) {
            Some((step, own)) => {
                [f64::ceil, f64::floor].map(|round| json!(round(own / step) * step)).into()
            }
            None => vec![value],
        }
    }

    /// The value in the type that the schema wants, if it has such a form.
    pub fn fitted(&self, value: Value) -> Option<Value> {
        let wants = |name: &str| {
            self.schema["type"] == name
                || self.schema["type"].as_array().is_some_and(|all| all.contains(&name.into()))
        };
        let whole = number(&value)
            .filter(|number| number.fract() == 0.0 && number.abs() < 9e15)
            .map(|whole| json!(whole as i64));
        match value {
            value if self.schema["type"].is_null() => Some(value),
            Value::String(_) if wants("string") => Some(value),
            Value::Number(_) if wants("number") => Some(value),
            Value::Bool(_) if wants("boolean") => Some(value),
            _ if wants("integer") || wants("number") => whole,
            Value::Number(number) if wants("string") => Some(number.to_string().into()),
            _ => None,
        }
    }
}
