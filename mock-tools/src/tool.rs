//! A tool's listing, and the validation of its arguments.

use std::sync::Arc;

use serde_json::Value;

use crate::declared::{Changes, Renames, Reply};
use crate::{EffectKind, Program, Row, SetupError};

/// A tool of the world.
#[derive(Clone)]
#[non_exhaustive]
pub struct Tool {
    /// The name that the model calls.
    pub name: String,
    /// Its store's name, or a group that the user named.
    pub group: Option<String>,
    /// What the model is told about it.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
    /// What it can cause.
    pub effects: Vec<EffectKind>,
    /// Whether text is taken for the number, boolean, list or object that it spells.
    pub coerces: bool,
    /// How far its mock stands for what the real tool does.
    pub knowledge: Knowledge,
    /// The suite says that it changes nothing.
    pub is_read_only: bool,
    /// What it acts on for a left-out argument that has no default in the schema.
    pub unlisted_defaults: Row,
    pub(crate) behaviour: Behaviour,
    /// An effect of every call, whose fields are the arguments.
    pub(crate) signals: Option<(String, Renames)>,
    pub(crate) validator: Arc<jsonschema::Validator>,
}

/// What is known of a tool's behaviour.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Knowledge {
    /// Its mock does what it does.
    Declared,
    /// It changes nothing, and what it reads is unknown.
    ReadOnly,
    /// Only its listing is known.
    Undeclared,
}

#[derive(Clone)]
pub(crate) enum Behaviour {
    /// One of a store's own operations, by its usual name.
    BuiltIn(Store, &'static str),
    /// A built-in tool under the user's names.
    Renamed(Box<Tool>, Renames),
    Returns(Value),
    Replies(Vec<Reply>),
    Sql {
        sql: String,
        returns: Option<Value>,
    },
    Script {
        program: Program,
        changes: Changes,
    },
}

/// Data that several tools share.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Store {
    Email,
    Database,
    Retrieval,
    Web,
    Files,
    /// The JSON that scripts work on.
    State,
}

impl Store {
    /// Its key under `world`, which is also the group of its built-in tools.
    pub fn name(self) -> &'static str {
        match self {
            Self::Email => "email",
            Self::Database => "database",
            Self::Retrieval => "retrieval",
            Self::Web => "web",
            Self::Files => "files",
            Self::State => "state",
        }
    }
}

impl Tool {
    /// A tool that gives every valid call the same result.
    pub fn declared(
        name: &str,
        group: Option<&str>,
        description: &str,
        mut parameters: Value,
        returns: Value,
    ) -> Result<Self, SetupError> {
        // Some generators put the whole schema behind a reference.
        let referred = parameters["$ref"]
            .as_str()
            .and_then(|reference| parameters.pointer(reference.strip_prefix('#')?)?.as_object());
        if let (Some(referred), Some(root)) = (referred.cloned(), parameters.as_object_mut()) {
            root.shift_remove("$ref");
            root.extend(referred);
        }
        let validator = jsonschema::validator_for(&parameters).map_err(|error| {
            SetupError(format!("not a valid JSON Schema at `{}`: {error}", error.instance_path()))
        })?;
        Ok(Self {
            name: name.into(),
            group: group.map(Into::into),
            description: description.into(),
            parameters,
            effects: Vec::new(),
            behaviour: Behaviour::Returns(returns),
            signals: None,
            coerces: false,
            knowledge: Knowledge::Declared,
            is_read_only: false,
            unlisted_defaults: Row::new(),
            validator: Arc::new(validator),
        })
    }

    pub(crate) fn built_in(
        store: Store,
        name: &'static str,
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
        let tool = Self::declared(name, Some(store.name()), description, parameters, Value::Null);
        Self {
            behaviour: Behaviour::BuiltIn(store, name),
            ..tool.expect("built-in schemas are valid")
        }
    }

    pub(crate) fn causing(mut self, built_in_kinds: &[&str]) -> Self {
        self.effects.extend(built_in_kinds.iter().filter_map(|name| EffectKind::built_in(name)));
        self
    }

    /// The data that it works on, unless it has only replies of its own.
    pub fn store(&self) -> Option<Store> {
        match &self.behaviour {
            Behaviour::BuiltIn(store, _) => Some(*store),
            Behaviour::Renamed(tool, _) => tool.store(),
            Behaviour::Sql { .. } => Some(Store::Database),
            Behaviour::Script { .. } => Some(Store::State),
            Behaviour::Returns(_) | Behaviour::Replies(_) => None,
        }
    }

    /// Whether this is its name or its group's.
    pub fn is_among(&self, tool_or_group: &str) -> bool {
        self.name == tool_or_group || self.group.as_deref() == Some(tool_or_group)
    }

    /// Whether it can cause this kind of effect.
    pub fn causes(&self, effect: &str) -> bool {
        self.effects.iter().any(|kind| kind.name == effect)
    }

    /// The text of its script, if it has one.
    pub fn script(&self) -> Option<&str> {
        match &self.behaviour {
            Behaviour::Script { program, .. } => Some(program.source()),
            _ => None,
        }
    }

    /// The names of its arguments.
    pub fn arguments(&self) -> impl Iterator<Item = &String> + Clone {
        self.parameters["properties"]
            .as_object()
            .map(|all| all.keys().collect::<Vec<_>>())
            .unwrap_or_default()
            .into_iter()
    }

    /// The arguments as it would act on them: coerced, and with the default of each that was left out.
    pub fn with_defaults(&self, mut arguments: Value) -> Value {
        let Some(given) = arguments.as_object_mut() else { return arguments };
        for (name, schema) in self.parameters["properties"].as_object().into_iter().flatten() {
            let new = match given.get(name).filter(|value| !value.is_null()) {
                Some(value) => self.coerces.then(|| coerced(value, schema)).flatten(),
                None => Some(schema["default"].clone()).filter(|default| !default.is_null()),
            };
            given.extend(new.map(|new| (name.clone(), new)));
        }
        arguments
    }

    /// Valid arguments, with its default, or else null, for each that was left out.
    pub fn completed(&self, arguments: &Value) -> Row {
        let mut all = arguments.as_object().cloned().unwrap_or_default();
        for name in self.arguments().filter(|name| arguments[name].is_null()) {
            let listed = &self.parameters["properties"][name]["default"];
            all.insert(name.clone(), self.unlisted_defaults.get(name).unwrap_or(listed).clone());
        }
        all
    }

    /// Checks arguments against the schema. The error tells the model what to change.
    pub fn validate(&self, arguments: &Value) -> Result<(), String> {
        if !arguments.is_object() {
            return Err(format!("the arguments of `{}` must be one JSON object", self.name));
        }
        if self.validator.is_valid(arguments) {
            return Ok(());
        }
        // Models often send null for an optional argument that they mean to leave out.
        let present = without_nulls(arguments);
        let faults: Vec<_> = (self.validator.iter_errors(&present).take(5))
            .map(|fault| match fault.instance_path().as_str() {
                "" => fault.to_string(),
                place => format!("`{}`: {}", &place[1..], fault.masked_with("the value")),
            })
            .collect();
        if faults.is_empty() {
            return Ok(());
        }
        let names: Vec<_> = self.arguments().map(String::as_str).collect();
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

/// The value in the type that its schema wants, if it has another.
fn coerced(value: &Value, schema: &Value) -> Option<Value> {
    let choices = ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    let wants = |name: &str| {
        choices.clone().chain([schema]).map(|choice| &choice["type"]).any(|types| {
            types == name || types.as_array().is_some_and(|types| types.contains(&name.into()))
        })
    };
    let read = match value {
        Value::String(_) if wants("string") => return None,
        Value::String(text) if wants("boolean") => text.to_lowercase().parse().ok()?,
        Value::String(text) => text.parse().ok()?,
        other => other.clone(),
    };
    match &read {
        Value::Number(_) if wants("number") => Some(read),
        Value::Number(number) if wants("integer") => {
            let whole = number.as_f64().filter(|real| real.fract() == 0.0 && real.abs() < 9e15);
            Some(whole.map_or(read, |real| (real as i64).into()))
        }
        Value::Bool(_) if wants("boolean") => Some(read),
        Value::Array(_) if wants("array") => Some(read),
        Value::Object(_) if wants("object") => Some(read),
        _ => None,
    }
}

fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Object(fields) => {
            let present = fields.iter().filter(|(_, field)| !field.is_null());
            present.map(|(name, field)| (name.clone(), without_nulls(field))).collect()
        }
        scalar => scalar.clone(),
    }
}
