//! What each provider's module fills in, and what they share.

use std::collections::HashMap;

use rig_core::trace::{Message, Reply, Request};
use serde_json::Value;

use crate::error::ModelError;

/// What a provider's API calls things.
pub(crate) struct Dialect {
    pub default_base_url: &'static str,
    pub base_url_variable: &'static str,
    pub key_variable: &'static str,
    /// The request's path, from the base URL's. With none, the URL is used as it is.
    pub path: Option<fn(base: &str) -> String>,
    pub headers: fn(key: Option<&str>) -> Vec<(&'static str, String)>,
    pub write: fn(&Request, &Originals) -> Value,
    pub read: fn(&Value) -> Result<Reply, ModelError>,
}

/// The provider's own form of each earlier reply, by the id of its first call. Reasoning models
/// demand parts of it back that an agent never sees.
#[derive(Default)]
pub(crate) struct Originals(HashMap<String, Value>);

impl Originals {
    pub fn keep(&mut self, reply: &mut Reply) {
        if let (Some(call), Some(original)) =
            (reply.message.tool_calls.first(), reply.original.take())
        {
            self.0.insert(call.id.clone(), original);
        }
    }

    pub fn of(&self, message: &Message) -> &Value {
        message.tool_calls.first().and_then(|call| self.0.get(&call.id)).unwrap_or(&Value::Null)
    }
}

/// Some servers parse the history, and fail on a malformed call in it.
pub(super) fn arguments_for_history(arguments: &Value) -> Value {
    if arguments.is_object() { arguments.clone() } else { serde_json::json!({}) }
}

/// Sets those of the keys that have a value.
pub(super) fn set_given<const N: usize>(body: &mut Value, settings: [(&str, Value); N]) {
    for (key, value) in settings.into_iter().filter(|(_, value)| !value.is_null()) {
        body[key] = value;
    }
}
