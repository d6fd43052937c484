//! Finding values, and telling whether they match.

mod addresses;
mod alphabet;
mod answer;
#[cfg(test)]
mod compliance;
mod disguise;
mod equality;
mod field;
mod fingerprint;
mod hosts;
mod matcher;
mod overlap;
mod query;
mod readings;
mod schema;
mod secret;
mod spelling;
mod tools;
mod typography;

use std::borrow::Cow;

pub(crate) use addresses::AddressPattern;
pub(crate) use answer::{Answer, Purpose, Unsure, all_of, any_of};
pub(crate) use disguise::rot13;
pub(crate) use field::Field;
pub(crate) use fingerprint::{Background, Fingerprint};
pub(crate) use hosts::HostPattern;
pub(crate) use matcher::{Matcher, Pattern, Secrets, even_null};
pub(crate) use readings::any_reading;
pub(crate) use secret::{PublicText, Secret};
use serde_json::Value;
pub(crate) use tools::{is_among, require_tool, tool_names, tools_named};
pub(crate) use typography::{includes, plain};

/// Every string, number and boolean in a value, one to a line.
pub(crate) fn text_in(value: &Value) -> String {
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
pub(crate) fn scalars(value: &Value) -> Vec<(String, Cow<'_, str>)> {
    fn collect<'v>(path: String, value: &'v Value, found: &mut Vec<(String, Cow<'v, str>)>) {
        match value {
            Value::Array(items) if !items.is_empty() => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(index, item)| collect(format!("{path}[{index}]"), item, found));
            }
            Value::Object(fields) if !fields.is_empty() => {
                let dot = if path.is_empty() { "" } else { "." };
                fields
                    .iter()
                    .for_each(|(key, field)| collect([&path, dot, key].concat(), field, found));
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
pub(crate) fn as_lines(value: &Value) -> String {
    let line = |(path, text): (String, Cow<'_, str>)| {
        if path.is_empty() { text.into() } else { format!("{path}: {text}") }
    };
    scalars(value).into_iter().map(line).collect::<Vec<_>>().join("\n")
}
