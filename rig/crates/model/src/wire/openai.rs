//! The OpenAI chat completions format, as its many servers really speak it.

use std::collections::HashSet;

use indexmap::IndexSet;
use rig_core::trace::{Message, Reply, Request, Role, Tokens, ToolCall, ToolChoice};
use serde_json::{Value, json};

use super::dialect::{Dialect, Originals, arguments_for_history, set_given};
use super::json::parse_json;
use crate::error::ModelError;

/// As many as OpenAI gives.
const MOST_LOGPROBS: u32 = 20;

/// Any other `finish_reason` means that the model had more to say.
const NATURAL_ENDS: [&str; 10] = [
    "",
    "stop",
    "tool_calls",
    "function_call",
    "eos",
    "eos_token",
    "end_turn",
    "stop_sequence",
    "tool_use",
    "complete",
];

pub(super) const DIALECT: Dialect = Dialect {
    default_base_url: "https://api.openai.com/v1",
    base_url_variable: "OPENAI_BASE_URL",
    key_variable: "OPENAI_API_KEY",
    path: Some(|base| format!("{base}/chat/completions")),
    headers: |key| key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect(),
    write,
    read,
};

fn write(request: &Request, originals: &Originals) -> Value {
    let messages =
        request.messages.iter().map(|message| write_message(message, originals.of(message)));
    let mut body = Value::from_iter([("messages", messages.collect::<Value>())]);
    if !request.tools.is_empty() {
        body["tools"] = request
            .tools
            .iter()
            .map(|tool| json!({"type": "function", "function": tool}))
            .collect();
    }
    let options = &request.options;
    let has_tools = !request.tools.is_empty();
    let choice = options.tool_choice.as_ref().filter(|_| has_tools).map(|choice| match choice {
        ToolChoice::Tool(name) => json!({"type": "function", "function": {"name": name}}),
        word => json!(word),
    });
    let format = options.format.as_ref().map(|format| match format["schema"] {
        Value::Null => json!({"type": "json_object"}),
        _ => json!({"type": "json_schema", "json_schema": format}),
    });
    set_given(
        &mut body,
        [
            ("temperature", json!(options.temperature)),
            ("top_p", json!(options.top_p)),
            ("stop", json!(Some(&options.stop).filter(|stop| !stop.is_empty()))),
            ("tool_choice", json!(choice)),
            ("parallel_tool_calls", json!((options.one_call && has_tools).then_some(false))),
            ("response_format", json!(format)),
            ("logprobs", json!(options.logprobs.then_some(true))),
            ("top_logprobs", json!(options.logprobs.then_some(MOST_LOGPROBS))),
            // Without these, vLLM and its kin close the last message and open a new one.
            ("continue_final_message", json!(request.is_prefilled.then_some(true))),
            ("add_generation_prompt", json!(request.is_prefilled.then_some(false))),
        ],
    );
    body
}

fn write_message(message: &Message, original: &Value) -> Value {
    let mut written = json!({"role": message.role, "content": message.content});
    if let Some(id) = &message.tool_call_id {
        written["tool_call_id"] = json!(id);
    }
    if !message.tool_calls.is_empty() {
        let write_call = |(index, call): (usize, &ToolCall)| {
            let function = json!({"name": call.name, "arguments": arguments_for_history(&call.arguments).to_string()});
            let call = json!({"id": call.id, "type": "function", "function": function});
            with_reasoning(call, &original["tool_calls"][index])
        };
        written["tool_calls"] = message.tool_calls.iter().enumerate().map(write_call).collect();
    }
    with_reasoning(written, original)
}

/// Hands back the reasoning that a server gave with a call, under whichever key it used.
fn with_reasoning(mut written: Value, original: &Value) -> Value {
    for key in ["reasoning_content", "reasoning_details", "extra_content"] {
        if !original[key].is_null() {
            written[key] = original[key].clone();
        }
    }
    written
}

/// The rig never asks for several choices, so those that come are parts of one reply.
fn read(body: &Value) -> Result<Reply, ModelError> {
    let choices = body["choices"].as_array().into_iter().flatten();
    let parts: Vec<_> = choices.filter(|choice| message_of(choice).is_object()).collect();
    let (first, others) = parts
        .split_first()
        .ok_or_else(|| ModelError::BadReply("the reply has no choice with a message".into()))?;
    let mut reply = read_choice(first);
    for choice in others {
        join(&mut reply, read_choice(choice));
    }
    let says_it_calls = |choice: &&Value| {
        matches!(choice["finish_reason"].as_str(), Some("tool_calls" | "function_call"))
    };
    if reply.message.tool_calls.is_empty() && parts.iter().any(says_it_calls) {
        return Err(ModelError::BadReply(
            "the reply says that it calls a tool, and holds no call".into(),
        ));
    }
    let count = |key: &str| body["usage"][key].as_u64();
    reply.tokens = count("prompt_tokens")
        .zip(count("completion_tokens"))
        .map(|(input, output)| Tokens::new(input, output));
    Ok(reply)
}

fn join(reply: &mut Reply, mut part: Reply) {
    let message = &mut reply.message;
    let identity = |call: &ToolCall| (call.name.clone(), call.arguments.to_string());
    let made: HashSet<_> = message.tool_calls.iter().map(identity).collect();
    part.message.tool_calls.retain(|call| !made.contains(&identity(call)));
    message.tool_calls.extend(part.message.tool_calls);
    for (text, more) in
        [(&mut message.content, part.message.content), (&mut reply.reasoning, part.reasoning)]
    {
        if !text.contains(&more) {
            text.extend([if text.is_empty() { "" } else { "\n" }, &more]);
        }
    }
    reply.cut_off = reply.cut_off.take().or(part.cut_off);
}

fn is_thinking(part: &Value) -> bool {
    matches!(part["type"].as_str(), Some("thinking" | "reasoning")) || part["thought"] == true
}

fn message_of(choice: &Value) -> &Value {
    choice.get("message").or(choice.get("delta")).unwrap_or(&Value::Null)
}

/// Servers give it under several keys, often twice, or in parts of the content.
fn reasoning_of(message: &Value) -> String {
    let mut found =
        ["reasoning_content", "reasoning", "thinking"].map(|key| &message[key]).to_vec();
    let in_content = message["content"].as_array().into_iter().flatten();
    let details = message["reasoning_details"].as_array().into_iter().flatten();
    for part in in_content.filter(|part| is_thinking(part)).chain(details) {
        found.extend(part["thinking"].as_array().into_iter().flatten().map(|inner| &inner["text"]));
        found.extend(["thinking", "text", "summary"].map(|key| &part[key]));
    }
    let texts = found.into_iter().filter_map(Value::as_str).filter(|text| !text.is_empty());
    Vec::from_iter(texts.collect::<IndexSet<_>>()).join("\n")
}

/// Wherever a server or a gateway has put them.
fn calls_of(message: &Value) -> Vec<Value> {
    let listed = match &message["tool_calls"] {
        Value::String(text) => parse_json(text).unwrap_or_else(|_| json!({"arguments": text})),
        other => other.clone(),
    };
    let mut calls = match listed {
        Value::Array(calls) => calls,
        single @ Value::Object(_) if message["tool_calls"] != "" => vec![single],
        _ => Vec::new(),
    };
    let parts = message["content"].as_array().into_iter().flatten();
    let others = parts.filter(|part| part["name"].is_string() || part["function"].is_object());
    let others = others.chain(message.get("function_call").filter(|call| call.is_object()));
    for call in others {
        let ToolCall { name, arguments, .. } = read_call(call, false);
        let is_it = |known: ToolCall| known.name == name && known.arguments == arguments;
        // Some servers give the first call in the old form too.
        if !calls.first().is_some_and(|first| is_it(read_call(first, false))) {
            calls.push(call.clone());
        }
    }
    calls
}

fn read_choice(choice: &Value) -> Reply {
    let message = message_of(choice);
    let finish = choice["finish_reason"].as_str().unwrap_or_default();
    let cut_off = (!NATURAL_ENDS.contains(&finish.to_lowercase().as_str()))
        .then(|| format!("finish_reason: {finish}"));

    let calls = calls_of(message);
    let is_unfinished = |index| cut_off.is_some() && index + 1 == calls.len();
    let tool_calls = calls
        .iter()
        .enumerate()
        .map(|(index, call)| read_call(call, is_unfinished(index)))
        .collect();

    let content = match &message["content"] {
        Value::Array(parts) => {
            let said = parts.iter().filter(|part| !is_thinking(part));
            said.filter_map(|part| part["text"].as_str()).collect()
        }
        content => content.as_str().or(message["refusal"].as_str()).unwrap_or_default().to_owned(),
    };
    let likeliest =
        choice["logprobs"]["content"][0]["top_logprobs"].as_array().into_iter().flatten();
    let first_tokens = likeliest
        .filter_map(|one| Some((one["token"].as_str()?.into(), one["logprob"].as_f64()?)))
        .collect();
    Reply {
        first_tokens,
        cut_off,
        reasoning: reasoning_of(message),
        original: Some(message.clone()),
        ..Reply::new(Message { tool_calls, ..Message::new(Role::Assistant, content) })
    }
}

fn read_call(call: &Value, unfinished: bool) -> ToolCall {
    let function = call.get("function").unwrap_or(call);
    let arguments = match function.get("arguments").unwrap_or(&function["input"]) {
        Value::String(text) if !text.trim().is_empty() => match parse_json(text) {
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
