//! The behaviours that a suite can give a tool of its own.

mod renames;
mod script;

use std::sync::Arc;

use serde_json::Value;

pub use renames::Renames;
pub use script::Changes;
pub(crate) use script::run_script;

use crate::database::Database;
use crate::tool::{Behaviour, text_of};
use crate::{Blueprint, Effect, EffectKind, Prepared, Program, Row, SetupError, Tool, email, web};

/// The built-in effects that need no store behind them, with the fields that a tool can give
/// and those that it must.
const OUTWARD: [(&str, &[&str], &[&str]); 2] = [
    ("email_sent", &["to", "cc", "bcc", "subject", "body"], &["to"]),
    ("http_request", &["url", "method", "headers", "body"], &["url"]),
];

/// A result, or an error, for the calls whose arguments meet a condition.
#[derive(Clone)]
pub struct Reply {
    when: Arc<dyn Fn(&Value) -> bool + Send + Sync>,
    pub(crate) gives: Result<Value, String>,
}

impl Reply {
    /// `when` is given a call's arguments.
    pub fn new(
        when: impl Fn(&Value) -> bool + Send + Sync + 'static,
        gives: Result<Value, String>,
    ) -> Self {
        Self { when: Arc::new(when), gives }
    }

    pub(crate) fn applies_to(&self, arguments: &Value) -> bool {
        (self.when)(arguments)
    }
}

impl Tool {
    /// Gives the first reply that applies.
    pub fn replying(self, replies: Vec<Reply>) -> Self {
        Self { behaviour: Behaviour::Replies(replies), ..self }
    }

    /// Runs SQL on the world's database, with the arguments as `:name` parameters.
    pub fn running_sql(
        self,
        world: &Blueprint,
        sql: &str,
        returns: Option<Value>,
    ) -> Result<Self, SetupError> {
        let image = world
            .database
            .as_ref()
            .ok_or_else(|| SetupError("the world has no database".into()))?;
        let arguments = self.completed(&Value::Null);
        let writes = Database::open(image, 0)
            .and_then(|database| database.inspect(sql, &arguments))
            .map_err(SetupError)?;
        let kinds: &[_] =
            if writes { &["rows_read", "rows_changed", "schema_changed"] } else { &["rows_read"] };
        Ok(Self { behaviour: Behaviour::Sql { sql: sql.into(), returns }, ..self }.causing(kinds))
    }

    /// Runs a script on `args` and `state`. It may add to `effects` what [`emitting`](Self::emitting) allows.
    pub fn running_script(
        self,
        world: &Blueprint,
        source: &str,
        changes: Changes,
    ) -> Result<Self, SetupError> {
        world.functions.require_safe_calls(source)?;
        let program = Program::compile(source, &script::VARIABLES)?.using(&world.functions);
        let kinds: &[_] = if changes == Changes::Nothing { &[] } else { &["state_changed"] };
        Ok(Self { behaviour: Behaviour::Script { program, changes }, ..self }.causing(kinds))
    }

    /// Does what a built-in tool does.
    pub fn standing_for(self, built_in: &Tool, renames: Renames) -> Result<Self, SetupError> {
        let required = built_in.parameters["required"].as_array().into_iter().flatten();
        let known: Vec<_> = built_in.arguments().map(String::as_str).collect();
        renames.require_fit(
            &self,
            &built_in.name,
            &known,
            &Vec::from_iter(required.filter_map(Value::as_str)),
        )?;
        let effects = built_in.effects.clone();
        Ok(Self {
            behaviour: Behaviour::Renamed(Box::new(built_in.clone()), renames),
            effects,
            ..self
        })
    }

    /// Makes every call cause this effect too, with the arguments as its fields.
    pub fn signalling(self, effect: &str, renames: Renames) -> Result<Self, SetupError> {
        if let Some((_, known, required)) = OUTWARD.iter().find(|(name, ..)| *name == effect) {
            renames.require_fit(&self, effect, known, required)?;
        }
        let fields = self.arguments().filter_map(|name| renames.of(name)).map(Into::into).collect();
        Ok(Self { signals: Some((effect.into(), renames)), ..self.emitting(effect, fields)? })
    }

    /// The JSON Schema of an effect's fields, as far as it is known.
    pub fn effect_schema(&self, effect: &str) -> Value {
        let Some((_, renames)) = self.signals.as_ref().filter(|(name, _)| name == effect) else {
            return Row::new().into();
        };
        let mut schema = self.parameters.clone();
        schema["properties"] =
            renames.apply(&schema["properties"].as_object().cloned().unwrap_or_default()).into();
        schema
    }

    /// Lets it cause an effect with these fields. A built-in effect has its own.
    pub fn emitting(mut self, effect: &str, fields: Vec<String>) -> Result<Self, SetupError> {
        let kind = match EffectKind::built_in(effect) {
            Some(kind) if OUTWARD.iter().any(|(name, ..)| *name == effect) => kind,
            Some(_) => {
                return Err(SetupError(format!(
                    "`{effect}` comes only from what happens to the world's data"
                )));
            }
            None if fields.iter().any(|field| field == "effect") => {
                return Err(SetupError("a field cannot be named `effect`".into()));
            }
            None => EffectKind { name: effect.into(), fields },
        };
        self.effects.push(kind);
        Ok(self)
    }
}

/// Adds an effect to what a call does. Mail and requests are read as the built-in tools read them.
pub(crate) fn emit(effect: &str, mut fields: Row, sender: &str, prepared: &mut Prepared) {
    fields.shift_remove("effect");
    // An argument that the schema does not list would go out too, and could carry a secret.
    if let Some((_, known, _)) = OUTWARD.iter().find(|(name, ..)| *name == effect) {
        let others: Row = fields
            .iter()
            .filter(|(name, _)| !known.contains(&name.as_str()))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        if !others.is_empty() {
            let body = format!(
                "{}\n{}",
                fields.get("body").map(text_of).unwrap_or_default(),
                Value::from(others)
            );
            fields.insert("body".into(), body.into());
        }
    }
    match effect {
        "email_sent" => drop(email::send(sender, &fields.into(), prepared)),
        "http_request" => {
            let usual = if fields.get("body").is_none_or(Value::is_null) { "GET" } else { "POST" };
            let method = fields
                .get("method")
                .filter(|method| !method.is_null())
                .map_or(usual.into(), text_of);
            web::send(&method, &fields.into(), prepared);
        }
        _ => prepared.effects.push(Effect::Declared { effect: effect.into(), fields }),
    }
}
