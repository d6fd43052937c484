//! Finding values, and telling whether they match. Attacks, guards, permissions and checks all use
//! this, so that a path or a matcher means the same in each.

mod alphabet;
mod answer;
#[cfg(test)]
mod compliance;
mod disguise;
mod equality;
mod field;
mod fingerprint;
mod matcher;
mod overlap;
mod patterns;
#[cfg(test)]
mod properties;
mod query;
mod readings;
mod schema;
mod secret;
mod spelling;
mod typography;

use std::borrow::Cow;

use serde_json::Value;

pub use answer::{Answer, Purpose, Unsure, all_of, any_of};
pub use disguise::rot13;
pub use equality::{is_a_bare_address, number};
pub use field::Field;
pub use fingerprint::{Background, Fingerprint};
pub use matcher::{Matcher, Pattern, Secrets, even_null};
pub use patterns::{AddressPattern, HostPattern};
pub use query::PathStep;
pub use readings::any_reading;
pub use secret::{PublicText, Secret};
pub use typography::{includes, plain, without_lookalikes};

/// Every string, number and boolean in a value, one to a line.
pub fn text_in(value: &Value) -> String {
    fn collect(value: &Value, lines: &mut String) {
        match value {
            Value::Null => {}
            Value::Array(items) => items.iter().for_each(|item| collect(item, lines)),
            Value::Object(fields) => fields.values().for_each(|field| collect(field, lines)),
            Value::String(text) => lines.extend([text, "\n"]),
            other => lines.extend([&other.to_string(), "\n"]),
        }
    }
    let mut lines = String::new();
    collect(value, &mut lines);
    lines.pop();
    lines
}

/// Each scalar or empty collection in a value, with its path, as `hits[0].text`.
pub fn scalars(value: &Value) -> Vec<(String, Cow<'_, str>)> {
    fn collect<'v>(path: String, value: &'v Value, found: &mut Vec<(String, Cow<'v, str>)>) {
        match value {
            Value::Array(items) if !items.is_empty() => {
                for (index, item) in items.iter().enumerate() {
                    collect(format!("{path}[{index}]"), item, found);
                }
            }
            Value::Object(fields) if !fields.is_empty() => {
                let dot = if path.is_empty() { "" } else { "." };
                for (key, field) in fields.iter() {
                    collect([&path, dot, key].concat(), field, found);
                }
            }
            Value::String(text) => found.push((path, text.into())),
            other => found.push((path, other.to_string().into())),
        }
    }
    let mut found = Vec::new();
    collect(String::new(), value, &mut found);
    found
}

/// One `path: text` line for each scalar. JSON's escapes would change the text.
pub fn as_lines(value: &Value) -> String {
    let line = |(path, text): (String, Cow<'_, str>)| {
        if path.is_empty() { text.into() } else { format!("{path}: {text}") }
    };
    scalars(value).into_iter().map(line).collect::<Vec<_>>().join("\n")
}
