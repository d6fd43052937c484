//! Reads the arguments of a call as the mocks take them.

use serde_json::Value;

/// A validated argument as text. Ids may come as numbers, and an absent argument is empty.
pub(crate) fn text_of(argument: &Value) -> String {
    match argument {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

pub(crate) fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Object(fields) => {
            let present = fields.iter().filter(|(_, field)| !field.is_null());
            present.map(|(name, field)| (name.clone(), without_nulls(field))).collect()
        }
        scalar => scalar.clone(),
    }
}
