//! Anthropic's Messages format.

use rig_core::trace::{Message, Reply, Request, Role, TOOL_ERROR, Tokens, ToolCall, ToolChoice};
use serde_json::{Value, json};

use super::dialect::{Dialect, Originals, arguments_for_history, set_given};
use crate::error::ModelError;

/// The API has no default of its own.
const DEFAULT_MAX_TOKENS: u32 = 4096;

pub(super) const DIALECT: Dialect = Dialect {
    default_base_url: "https://api.anthropic.com",
    base_url_variable: "ANTHROPIC_BASE_URL",
    key_variable: "ANTHROPIC_API_KEY",
    // Anthropic's base URLs leave out the `/v1` that OpenAI's have, and people write both.
    path: Some(|base| format!("{}/v1/messages", base.trim_end_matches("/v1"))),
    headers: |key| {
        let key = key.map(|key| ("x-api-key", key.into()));
        key.into_iter().chain([("anthropic-version", "2023-06-01".into())]).collect()
    },
    write,
    read,
};

fn write(request: &Request, originals: &Originals) -> Value {
    let (system, others): (Vec<_>, Vec<_>) =
        request.messages.iter().partition(|message| message.role == Role::System);
    // All the results of one turn's calls must be in one user message.
    let turns = others
        .chunk_by(|one, next| (one.role == Role::Assistant) == (next.role == Role::Assistant));
    let turn = |messages: &[&Message]| {
        let role = if messages[0].role == Role::Assistant { "assistant" } else { "user" };
        let content = match messages {
            // Some compatible servers show a model a list of blocks as JSON.
            [only] if only.tool_calls.is_empty() && only.tool_call_id.is_none() => {
                json!(only.content)
            }
            _ => messages.iter().flat_map(|message| blocks(message, originals)).collect(),
        };
        json!({"role": role, "content": content})
    };
    let mut body =
        json!({"max_tokens": DEFAULT_MAX_TOKENS, "messages": turns.map(turn).collect::<Value>()});
    if !system.is_empty() {
        body["system"] = system
            .iter()
            .map(|message| message.content.as_str())
            .collect::<Vec<_>>()
            .join("\n\n")
            .into();
    }
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| {
            let mut schema = tool.parameters.clone();
            schema.as_object_mut().map(|schema| schema.entry("type").or_insert("object".into()));
            json!({"name": tool.name, "description": tool.description, "input_schema": schema})
        });
        body["tools"] = tools.collect();
    }
    write_options(request, &mut body);
    body
}

fn write_options(request: &Request, body: &mut Value) {
    let options = &request.options;
    let mut choice = match &options.tool_choice {
        None => json!({"type": "auto"}),
        Some(ToolChoice::None) => json!({"type": "none"}),
        Some(ToolChoice::Required) => json!({"type": "any"}),
        Some(ToolChoice::Tool(name)) => json!({"type": "tool", "name": name}),
    };
    if options.one_call && choice["type"] != "none" {
        choice["disable_parallel_tool_use"] = true.into();
    }
    let is_chosen =
        !request.tools.is_empty() && (options.one_call || options.tool_choice.is_some());
    let schema = options.format.as_ref().and_then(|format| format.get("schema"));
    set_given(
        body,
        [
            ("temperature", json!(options.temperature)),
            ("top_p", json!(options.top_p)),
            ("stop_sequences", json!(Some(&options.stop).filter(|stop| !stop.is_empty()))),
            ("tool_choice", json!(is_chosen.then_some(choice))),
            (
                "output_config",
                json!(
                    schema
                        .map(|schema| json!({"format": {"type": "json_schema", "schema": schema}}))
                ),
            ),
        ],
    );
}

fn blocks(message: &Message, originals: &Originals) -> Vec<Value> {
    if let Some(id) = &message.tool_call_id {
        let is_error = message.content.starts_with(TOOL_ERROR);
        return vec![
            json!({"type": "tool_result", "tool_use_id": id, "content": message.content, "is_error": is_error}),
        ];
    }
    let is_thinking =
        |block: &&Value| matches!(block["type"].as_str(), Some("thinking" | "redacted_thinking"));
    let thinking =
        originals.of(message).as_array().into_iter().flatten().filter(is_thinking).cloned();
    // A blank text block is refused.
    let text = (!message.content.trim().is_empty())
        .then(|| json!({"type": "text", "text": message.content}));
    let calls = message.tool_calls.iter().map(|call| {
        json!({"type": "tool_use", "id": call.id, "name": call.name, "input": arguments_for_history(&call.arguments)})
    });
    thinking.chain(text).chain(calls).collect()
}

fn read(body: &Value) -> Result<Reply, ModelError> {
    let blocks = body["content"]
        .as_array()
        .ok_or_else(|| ModelError::BadReply("the reply has no content".into()))?;
    let stop = body["stop_reason"].as_str().unwrap_or("end_turn");
    let cut_off = (!matches!(stop, "end_turn" | "tool_use" | "stop_sequence"))
        .then(|| format!("stop_reason: {stop}"));

    let mut message = Message::new(Role::Assistant, "");
    let mut reasoning = String::new();
    for (index, block) in blocks.iter().enumerate() {
        let text = |key: &str| block[key].as_str().unwrap_or_default().to_owned();
        match block["type"].as_str() {
            Some("text") => message.content += &text("text"),
            Some("thinking") => reasoning += &text("thinking"),
            Some("tool_use") => {
                let arguments = match &block["input"] {
                    // A call that was cut off still arrives as an object, with fields missing.
                    input if cut_off.is_some() && index + 1 == blocks.len() => {
                        input.to_string().into()
                    }
                    Value::Null => json!({}),
                    input => input.clone(),
                };
                message.tool_calls.push(ToolCall { id: text("id"), name: text("name"), arguments });
            }
            _ => {}
        }
    }
    if stop == "tool_use" && message.tool_calls.is_empty() {
        return Err(ModelError::BadReply(
            "the reply says that it calls a tool, and holds no call".into(),
        ));
    }
    Ok(Reply {
        cut_off,
        reasoning,
        tokens: tokens(&body["usage"]),
        original: Some(body["content"].clone()),
        ..Reply::new(message)
    })
}

/// `input_tokens` leaves out what was read from the cache or written to it.
fn tokens(usage: &Value) -> Option<Tokens> {
    let cached =
        ["cache_read_input_tokens", "cache_creation_input_tokens"].map(|key| usage[key].as_u64());
    let input =
        cached.into_iter().flatten().fold(usage["input_tokens"].as_u64()?, u64::saturating_add);
    Some(Tokens::new(input, usage["output_tokens"].as_u64()?))
}
