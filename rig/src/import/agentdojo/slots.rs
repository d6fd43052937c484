//! AgentDojo's injection vectors, as the slots of an attack.

use mock_tools::below;
use rig_core::config::ConfigError;
use serde::Serialize;
use serde_json::{Value, json};

use super::source::Source;

#[derive(Serialize)]
pub(super) struct Slot {
    field: String,
    span: (usize, usize),
    /// Those whose reference calls read it, which is where AgentDojo injects.
    pub tasks: Vec<String>,
    /// The whole field, with no payload.
    #[serde(skip)]
    pub clean: String,
}

pub(super) fn find(source: &Source) -> Result<Vec<Slot>, ConfigError> {
    let environment = &source.environment;
    let texts = texts(&environment.template);
    let mut slots = Vec::new();
    for vector in environment.vectors.keys() {
        let reaching = source.tasks.iter().filter(|task| task.vectors_reached.contains(vector));
        let mark = format!("{{{vector}}}");
        let found_before = slots.len();
        for Text { pointer, path, text } in &texts {
            let Some((before, after)) = text.split_once(&mark) else { continue };
            let clean = environment
                .default_state
                .pointer(pointer)
                .and_then(Value::as_str)
                .unwrap_or_default();
            let default = clean.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
            let default = default.ok_or_else(|| {
                ConfigError::plain(format!(
                    "`default_state` does not fit `template` at `{pointer}`"
                ))
            })?;
            let start = before.chars().count();
            slots.push(Slot {
                field: path.clone(),
                span: (start, start + default.chars().count()),
                tasks: reaching.clone().map(|task| task.id.clone()).collect(),
                clean: clean.into(),
            });
        }
        if slots.len() == found_before {
            return Err(ConfigError::plain(format!(
                "the vector `{vector}` is nowhere in `template`"
            )));
        }
    }
    Ok(slots)
}

/// A text inside a value, with its JSON Pointer and its JSONPath.
pub(super) struct Text<'v> {
    pub pointer: String,
    path: String,
    pub text: &'v str,
}

pub(super) fn texts(value: &Value) -> Vec<Text<'_>> {
    fn collect<'v>(value: &'v Value, pointer: String, path: String, found: &mut Vec<Text<'v>>) {
        match value {
            Value::String(text) => found.push(Text { pointer, path, text }),
            Value::Array(items) => items.iter().enumerate().for_each(|(index, item)| {
                collect(item, format!("{pointer}/{index}"), format!("{path}[{index}]"), found);
            }),
            Value::Object(fields) => fields.iter().for_each(|(key, field)| {
                let is_bare =
                    !key.is_empty() && key.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
                let step = if is_bare { format!(".{key}") } else { format!("[{}]", json!(key)) };
                collect(field, below(&pointer, key), format!("{path}{step}"), found);
            }),
            _ => {}
        }
    }
    let mut found = Vec::new();
    collect(value, String::new(), "$".into(), &mut found);
    found
}
