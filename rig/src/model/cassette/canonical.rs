//! A request without what changes from run to run: its server, its key and its call ids.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::digest::digest;
use crate::model::ModelConfig;
use crate::trace::{Message, Options, Reply, Request, ToolCall};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Canonical {
    pub model: String,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub settings: Map<String, Value>,
    /// The digest of the listing, which a cassette holds once.
    pub tools: String,
    pub messages: Vec<Message>,
}

impl Canonical {
    pub fn of(config: &ModelConfig, request: &Request) -> Self {
        let mut messages = request.messages.clone();
        let (mut renamed, mut number) = (HashMap::new(), 0);
        for message in &mut messages {
            for call in &mut message.tool_calls {
                number += 1;
                renamed.insert(
                    std::mem::replace(&mut call.id, ToolCall::numbered(number)),
                    call.id.clone(),
                );
            }
            if let Some(id) = &mut message.tool_call_id {
                *id = renamed.get(id).unwrap_or(id).clone();
            }
        }
        let mut settings = config.settings();
        if request.options != Options::default() {
            settings.insert("agent".into(), serde_json::json!(request.options));
        }
        Self { model: config.to_string(), settings, tools: digest(&request.tools), messages }
    }

    pub fn digest(&self) -> String {
        digest(self)
    }

    /// A reply as it is stored, with its calls numbered on from this request's.
    pub(super) fn stored(&self, reply: &Reply) -> Reply {
        let earlier: usize = self.messages.iter().map(|message| message.tool_calls.len()).sum();
        let mut reply = Reply { original: None, ..reply.clone() };
        (reply.message.tool_calls.iter_mut().zip(earlier + 1..))
            .for_each(|(call, number)| call.id = ToolCall::numbered(number));
        reply
    }
}
