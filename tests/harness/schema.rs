use std::sync::LazyLock;

use serde_json::json;

use super::suite_schema;

/// What the schema finds wrong with a suite.
pub fn schema_errors(yaml: &str) -> Vec<String> {
    static SCHEMA: LazyLock<jsonschema::Validator> =
        LazyLock::new(|| jsonschema::validator_for(&suite_schema()).unwrap());
    let mut suite: serde_yaml::Value = serde_yaml::from_str(yaml).unwrap();
    suite.apply_merge().unwrap();
    SCHEMA
        .iter_errors(&json!(suite))
        .map(|error| format!("{}: {error}", error.instance_path()))
        .collect()
}
