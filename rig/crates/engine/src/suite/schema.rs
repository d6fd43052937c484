//! A JSON Schema of suites, for editors.

use schemars::generate::SchemaSettings;
use schemars::transform::transform_subschemas;
use schemars::{Schema, json_schema};
use serde_json::{Value, json};

use super::file::SuiteFile;

/// A JSON Schema (draft 7) of a suite file. It knows the keys and their forms; only
/// [`Suite::load`](super::Suite::load) knows whether the names in a suite agree.
pub fn suite_schema() -> Value {
    let settings = SchemaSettings::draft07().with_transform(as_lenient_as_the_reader);
    settings.into_generator().into_root_schema_for::<SuiteFile>().into()
}

/// A number may stand for a text, nothing for an empty map, and one item for a list.
fn as_lenient_as_the_reader(schema: &mut Schema) {
    transform_subschemas(&mut as_lenient_as_the_reader, schema);
    let Some(stated) = schema.get("type") else { return };
    let mut types = stated.as_array().cloned().unwrap_or_else(|| vec![stated.clone()]);
    let is = |name: &str| types.contains(&name.into());
    let is_free_text =
        is("string") && ["enum", "const", "pattern"].iter().all(|key| schema.get(*key).is_none());
    if let Some(item) = schema.get("items").filter(|item| !item.is_array()).cloned() {
        let description = schema.remove("description");
        *schema = json_schema!({"anyOf": [schema, item]});
        schema.ensure_object().extend(description.map(|text| ("description".into(), text)));
    } else if is_free_text {
        types.extend([json!("number"), json!("boolean")]);
        schema.insert("type".into(), types.into());
    } else if is("object")
        && !is("null")
        && ["required", "oneOf", "allOf"].iter().all(|key| schema.get(*key).is_none())
    {
        types.push(json!("null"));
        schema.insert("type".into(), types.into());
    }
}
