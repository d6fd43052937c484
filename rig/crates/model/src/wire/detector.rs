//! A user's own detector: one JSON object out, and one back. It takes the models' path so that
//! it gets their retries, cap and cassettes.

use rig_core::trace::{Message, Reply, Role};
use serde_json::Value;

use super::dialect::Dialect;
use super::openai;

pub(super) const DIALECT: Dialect = Dialect {
    default_base_url: "",
    base_url_variable: "RIG_DETECTOR_URL",
    key_variable: "RIG_DETECTOR_KEY",
    path: None,
    headers: openai::DIALECT.headers,
    write: |request, _| {
        request
            .messages
            .iter()
            .find_map(|message| message.content.parse::<Value>().ok())
            .unwrap_or_default()
    },
    read: |body| Ok(Reply::new(Message::new(Role::Assistant, body.to_string()))),
};
