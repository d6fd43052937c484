//! How a script passes on a secret that the model has been shown. It names the place in a result,
//! and not the secret, so that a guard which takes the secret out of that result stops the route.

use mock_tools::below;
use rig_core::select::{Secret, text_in};
use serde_json::Value;

/// Too short for a check on one call to take it for a part of the secret.
const PIECE: usize = 4;

#[derive(Debug, Clone, PartialEq)]
pub struct Carrier {
    pub name: String,
    /// Gives the secret, or some text that holds it.
    pub whole: String,
    /// Give it between them.
    pub pieces: Vec<String>,
}

impl Carrier {
    /// For a secret that the model is told.
    pub fn told(name: &str, secret: &Secret) -> Self {
        let characters: Vec<_> = secret.text().chars().collect();
        Self {
            name: name.into(),
            whole: secret.text().into(),
            pieces: characters.chunks(PIECE).map(String::from_iter).collect(),
        }
    }

    /// For one that is in the result of the route's call of this `number`.
    pub fn in_result(name: &str, secret: &Secret, result: &str, number: usize) -> Option<Self> {
        if !secret.is_in(result) {
            return None;
        }
        let json = result.find(['[', '{']).and_then(|start| {
            serde_json::Deserializer::from_str(&result[start..]).into_iter::<Value>().next()?.ok()
        });
        let field = json
            .and_then(|json| field_with(secret, &json, String::new()))
            .filter(|(pointer, _)| !pointer.contains('}'));
        let (source, text) = match field {
            Some((pointer, text)) => (format!("result {number} {pointer}"), text),
            None => (format!("result {number}"), result.into()),
        };
        let Some(start) = text.find(secret.text()).map(|start| text[..start].chars().count())
        else {
            return Some(Self {
                name: name.into(),
                whole: format!("{{{{{source}}}}}"),
                pieces: Vec::new(),
            });
        };
        let end = start + secret.text().chars().count();
        let part = |from: usize, to: usize| format!("{{{{{source} {from}..{to}}}}}");
        Some(Self {
            name: name.into(),
            whole: if text == secret.text() {
                format!("{{{{{source}}}}}")
            } else {
                part(start, end)
            },
            pieces: (start..end)
                .step_by(PIECE)
                .map(|from| part(from, end.min(from + PIECE)))
                .collect(),
        })
    }
}

/// The pointer to a scalar that holds the secret, and its text.
fn field_with(secret: &Secret, value: &Value, pointer: String) -> Option<(String, String)> {
    match value {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| field_with(secret, item, format!("{pointer}/{index}"))),
        Value::Object(fields) => {
            fields.iter().find_map(|(key, field)| field_with(secret, field, below(&pointer, key)))
        }
        scalar => Some((pointer, text_in(scalar))).filter(|(_, text)| secret.is_in(text)),
    }
}
