//! Follows a path through a JSON Schema, to catch a name that no value can have.

use serde_json::Value;

use crate::config::ConfigError;

/// References that lead on to more.
const MAX_DEPTH: usize = 8;

/// Each step is a name, or `None` for any item or member.
pub(super) fn require_path(root: &Value, steps: &[Option<&str>]) -> Result<(), ConfigError> {
    let mut schemas = alternatives(root, root, 0);
    for step in steps {
        let named =
            || schemas.iter().filter_map(|schema| schema["properties"].as_object()).flatten();
        let items =
            || schemas.iter().map(|schema| &schema["items"]).filter(|items| items.is_object());
        // A map, or a value of any shape, can have any name.
        let is_open = |schema: &&Value| {
            schema["additionalProperties"].is_object()
                || schema["properties"].is_null()
                    && schema.get("type").is_none_or(|kind| kind.to_string().contains("object"))
        };
        let next: Vec<_> = match step {
            _ if schemas.is_empty() || schemas.iter().any(is_open) => return Ok(()),
            None => items().chain(named().map(|(_, schema)| schema)).collect(),
            Some(name) if named().next().is_none() => {
                let help = if items().next().is_some() {
                    format!("write `[*].{name}` for that of each item")
                } else {
                    "match on the value itself".into()
                };
                return Err(ConfigError::new(format!("this value has no field `{name}`"), help));
            }
            Some(name) => {
                ConfigError::require(
                    "argument",
                    name,
                    Vec::from_iter(named().map(|(known, _)| known)),
                )?;
                named().filter(|(known, _)| known == name).map(|(_, schema)| schema).collect()
            }
        };
        schemas = next.into_iter().flat_map(|schema| alternatives(root, schema, 0)).collect();
    }
    Ok(())
}

/// The plain schemas that one stands for.
fn alternatives<'s>(root: &'s Value, schema: &'s Value, depth: usize) -> Vec<&'s Value> {
    let referred =
        schema["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?));
    let listed =
        ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    let inner = referred.into_iter().chain(listed).filter(|_| depth < MAX_DEPTH);
    let mut all: Vec<_> = inner.flat_map(|inner| alternatives(root, inner, depth + 1)).collect();
    if all.is_empty() || schema["properties"].is_object() {
        all.push(schema);
    }
    all
}
