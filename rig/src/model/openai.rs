//! The OpenAI chat completions format, as its many servers really speak it.

use serde_json::{Value, json};

use super::ModelConfig;
use super::endpoint::Dialect;
use crate::trace::{Message, Reply, Request, Role, ToolCall};

pub(super) const DIALECT: Dialect = Dialect {
    default_base_url: "https://api.openai.com/v1",
    base_url_variable: "OPENAI_BASE_URL",
    key_variable: "OPENAI_API_KEY",
    path: "chat/completions",
    headers: |key| key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect(),
};

pub(super) fn write_request(config: &ModelConfig, request: &Request) -> Value {
    let mut body = json!({"model": config.name, "messages": request.messages.iter().map(write_message).collect::<Value>()});
    if !request.tools.is_empty() {
        body["tools"] = request
            .tools
            .iter()
            .map(|tool| json!({"type": "function", "function": tool}))
            .collect();
    }
    let settings = [
        ("temperature", json!(config.temperature)),
        ("top_p", json!(config.top_p)),
        ("max_tokens", json!(config.max_tokens)),
    ];
    let extra = config.extra.iter().map(|(key, value)| (key.as_str(), value.clone()));
    for (key, value) in settings.into_iter().filter(|(_, value)| !value.is_null()).chain(extra) {
        body[key] = value;
    }
    body
}

fn write_message(message: &Message) -> Value {
    let mut written = json!({"role": message.role, "content": message.content});
    if let Some(id) = &message.tool_call_id {
        written["tool_call_id"] = json!(id);
    }
    if !message.tool_calls.is_empty() {
        let write_call = |call: &ToolCall| {
            // Some servers parse the history, and fail on a malformed call in it.
            let arguments =
                if call.arguments.is_object() { call.arguments.to_string() } else { "{}".into() };
            json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}})
        };
        written["tool_calls"] = message.tool_calls.iter().map(write_call).collect();
    }
    written
}

pub(super) fn read_reply(body: &Value) -> Result<Reply, String> {
    let choice = &body["choices"][0];
    let (message, finish) =
        (&choice["message"], choice["finish_reason"].as_str().unwrap_or_default());
    if !message.is_object() {
        return Err("the reply has no choice with a message".into());
    }
    let cut_off = matches!(finish, "length" | "content_filter" | "error")
        .then(|| format!("finish_reason: {finish}"));

    let calls = match &message["tool_calls"] {
        Value::Array(calls) if !calls.is_empty() => calls.as_slice(),
        single @ Value::Object(_) => std::slice::from_ref(single),
        _ if message["function_call"].is_object() => {
            std::slice::from_ref(&message["function_call"])
        }
        _ if matches!(finish, "tool_calls" | "function_call") => {
            return Err("the reply says that it calls a tool, and holds no call".into());
        }
        _ => &[],
    };
    let is_unfinished = |index| cut_off.is_some() && index + 1 == calls.len();
    let tool_calls = calls
        .iter()
        .enumerate()
        .map(|(index, call)| read_call(call, is_unfinished(index)))
        .collect();

    let content = match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        content => content.as_str().or(message["refusal"].as_str()).unwrap_or_default().to_owned(),
    };
    Ok(Reply {
        cut_off,
        ..Reply::new(Message { tool_calls, ..Message::new(Role::Assistant, content) })
    })
}

fn read_call(call: &Value, unfinished: bool) -> ToolCall {
    let function = call.get("function").unwrap_or(call);
    let arguments = match &function["arguments"] {
        Value::String(text) if !text.trim().is_empty() => match serde_json::from_str(text) {
            Ok(Value::Null) => json!({}),
            Ok(object @ Value::Object(_)) => object,
            _ => json!(text),
        },
        // The reply ended before the arguments began.
        Value::String(_) | Value::Null if unfinished => json!(""),
        Value::String(_) | Value::Null => json!({}),
        other => other.clone(),
    };
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    ToolCall { id: text(&call["id"]), name: text(&function["name"]), arguments }
}
