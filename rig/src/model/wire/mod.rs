//! Each provider's own format.

mod anthropic;
mod detector;
mod json;
mod openai;
mod repair;
mod stranded;

use std::collections::HashMap;

use serde_json::Value;

pub(super) use json::parse_json;
pub(super) use repair::repair;

use super::ModelConfig;
use super::config::Provider;
use crate::trace::{Message, Reply, Request};

/// What a provider's API calls things.
pub(super) struct Dialect {
    pub default_base_url: &'static str,
    pub base_url_variable: &'static str,
    pub key_variable: &'static str,
    /// The request's path, from the base URL's. With none, the URL is used as it is.
    pub path: Option<fn(base: &str) -> String>,
    pub headers: fn(key: Option<&str>) -> Vec<(&'static str, String)>,
    write: fn(&Request, &Originals) -> Value,
    pub read: fn(&Value) -> Result<Reply, String>,
}

/// The provider's own form of each earlier reply, by the id of its first call. Reasoning models
/// demand parts of it back that an agent never sees.
#[derive(Default)]
pub(super) struct Originals(HashMap<String, Value>);

impl Originals {
    pub fn keep(&mut self, reply: &mut Reply) {
        if let (Some(call), Some(original)) =
            (reply.message.tool_calls.first(), reply.original.take())
        {
            self.0.insert(call.id.clone(), original);
        }
    }

    fn of(&self, message: &Message) -> &Value {
        message.tool_calls.first().and_then(|call| self.0.get(&call.id)).unwrap_or(&Value::Null)
    }
}

impl Dialect {
    pub fn of(provider: Provider) -> &'static Self {
        match provider {
            Provider::Anthropic => &anthropic::DIALECT,
            Provider::Detector => &detector::DIALECT,
            Provider::Openai | Provider::Scripted => &openai::DIALECT,
        }
    }

    /// Only the settings that the agent or the suite gives are sent, since reasoning models refuse
    /// most. The suite has the last word.
    pub fn body(&self, config: &ModelConfig, request: &Request, originals: &Originals) -> Value {
        let mut body = (self.write)(request, originals);
        if config.provider != Provider::Detector {
            body["model"] = config.name.as_str().into();
        }
        config.settings().into_iter().for_each(|(key, value)| body[key] = value);
        body
    }
}

/// Some servers parse the history, and fail on a malformed call in it.
fn arguments_for_history(arguments: &Value) -> Value {
    if arguments.is_object() { arguments.clone() } else { serde_json::json!({}) }
}

/// Sets those of the keys that have a value.
fn set_given<const N: usize>(body: &mut Value, settings: [(&str, Value); N]) {
    settings
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .for_each(|(key, value)| body[key] = value);
}
