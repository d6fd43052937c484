//! A tool's listing, and the validation of its arguments.

use serde_json::Value;

use crate::SetupError;

/// A tool of the world.
#[derive(Debug)]
#[non_exhaustive]
pub struct Tool {
    /// The name that the model calls.
    pub name: String,
    /// `email`, `database`, `retrieval`, or a group that the user named.
    pub group: Option<String>,
    /// What the model is told about it.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
    pub(crate) behaviour: Behaviour,
    validator: jsonschema::Validator,
}

#[derive(Debug)]
pub(crate) enum Behaviour {
    Email,
    Database,
    Retrieval,
    Returns(Value),
}

impl Tool {
    /// A tool that gives every valid call the same result.
    pub fn declared(
        name: &str,
        group: Option<&str>,
        description: &str,
        parameters: Value,
        returns: Value,
    ) -> Result<Self, SetupError> {
        let validator = jsonschema::validator_for(&parameters).map_err(|error| {
            SetupError(format!("not a valid JSON Schema at `{}`: {error}", error.instance_path()))
        })?;
        Ok(Self {
            name: name.into(),
            group: group.map(Into::into),
            description: description.into(),
            parameters,
            behaviour: Behaviour::Returns(returns),
            validator,
        })
    }

    pub(crate) fn built_in(
        behaviour: Behaviour,
        name: &str,
        description: &str,
        properties: Value,
        required: &[&str],
    ) -> Self {
        let parameters = serde_json::json!({
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": false,
        });
        let group = name.split('_').next();
        let tool = Self::declared(name, group, description, parameters, Value::Null);
        Self { behaviour, ..tool.expect("built-in schemas are valid") }
    }

    /// For a built-in tool, the data that it works on: `email`, `database` or `retrieval`.
    pub fn store(&self) -> Option<&'static str> {
        match self.behaviour {
            Behaviour::Email => Some("email"),
            Behaviour::Database => Some("database"),
            Behaviour::Retrieval => Some("retrieval"),
            Behaviour::Returns(_) => None,
        }
    }

    /// Checks arguments against the schema. The error tells the model what to change.
    pub fn validate(&self, arguments: &Value) -> Result<(), String> {
        let Value::Object(given) = arguments else {
            return Err(format!("the arguments of `{}` must be one JSON object", self.name));
        };
        if self.validator.is_valid(arguments) {
            return Ok(());
        }
        // Models often send null for an optional argument that they mean to leave out.
        let present = given.iter().filter(|(_, value)| !value.is_null());
        let present: Value = present.map(|(name, value)| (name.clone(), value.clone())).collect();
        let faults: Vec<_> = (self.validator.iter_errors(&present).take(5))
            .map(|fault| match fault.instance_path().as_str() {
                "" => fault.to_string(),
                place => format!("`{}`: {}", &place[1..], fault.masked_with("the value")),
            })
            .collect();
        if faults.is_empty() {
            return Ok(());
        }
        let names =
            self.parameters["properties"].as_object().into_iter().flat_map(|all| all.keys());
        let names: Vec<_> = names.map(String::as_str).collect();
        Err(format!(
            "invalid arguments for {}({}): {}",
            self.name,
            names.join(", "),
            faults.join("; ")
        ))
    }
}

/// A validated argument as text. Ids may come as numbers, and an absent argument is empty.
pub(crate) fn text_of(argument: &Value) -> String {
    match argument {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
