//! Anthropic's messages, from the server's side.

use std::collections::HashMap;

use rig_core::trace::{Message, Reply, Request, Role, ToolCall};
use serde_json::{Value, json};

use super::reading::{BadRequest, items, string};
use super::writing::Response;
use super::{reading, writing};

/// Each thread of a trial as one whole request, by the id of its last message.
#[derive(Default)]
pub(super) struct Threads(HashMap<String, Value>);

impl Threads {
    pub fn read(&self, body: &Value) -> Result<Request, BadRequest> {
        read(&self.whole(body)?)
    }

    pub fn write(&mut self, request: &Value, reply: &Reply) -> Response {
        let mut whole = self.whole(request).expect("the request has been read");
        let id = writing::id("msg_", &whole);
        let response = write(&whole, reply);
        if whole["thread"].is_object() {
            let said = json!({"role": "assistant", "content": blocks(reply)});
            whole["messages"] = items(&whole["messages"]).iter().cloned().chain([said]).collect();
            self.0.insert(id, whole);
        }
        response
    }

    /// A request that continues a thread has only what is new.
    fn whole(&self, body: &Value) -> Result<Value, BadRequest> {
        let mut whole = body.clone();
        if let Some(id) = body["thread"]["previous_message_id"].as_str() {
            let earlier = self.0.get(id).ok_or_else(|| format!("this trial has had no `{id}`"))?;
            whole["messages"] = items(&earlier["messages"])
                .iter()
                .chain(items(&body["messages"]))
                .cloned()
                .collect();
            for key in ["system", "tools"].into_iter().filter(|key| body[key].is_null()) {
                whole[key] = earlier[key].clone();
            }
        }
        Ok(whole)
    }
}

fn read(body: &Value) -> Result<Request, BadRequest> {
    let system = Some(reading::text(&body["system"])?).filter(|text| !text.is_empty());
    let mut messages = Vec::from_iter(system.map(|text| Message::new(Role::System, text)));
    for turn in body["messages"].as_array().ok_or("it has no `messages`")? {
        read_turn(turn, &mut messages)?;
    }
    let format = body["output_config"].get("format").unwrap_or(&body["output_format"]);
    Ok(Request {
        is_prefilled: false,
        messages,
        tools: reading::tools(body)?,
        options: reading::options(body, format)?,
    })
}

/// Each tool result is a message of its own, and the rest of the turn is one more.
fn read_turn(turn: &Value, messages: &mut Vec<Message>) -> Result<(), BadRequest> {
    let mut texts = Vec::new();
    let mut tool_calls = Vec::new();
    for block in items(&turn["content"]) {
        match block["type"].as_str() {
            Some("tool_use") => {
                tool_calls.push(ToolCall {
                    id: string(&block["id"]),
                    name: string(&block["name"]),
                    arguments: block["input"].clone(),
                });
            }
            Some("tool_result") => messages.push(Message {
                tool_call_id: Some(string(&block["tool_use_id"])),
                ..Message::new(Role::Tool, reading::text(&block["content"])?)
            }),
            Some("thinking" | "redacted_thinking") => {}
            _ => texts.push(reading::text(block)?),
        }
    }
    if !texts.is_empty() || !tool_calls.is_empty() {
        messages.push(Message {
            tool_calls,
            ..Message::new(reading::role(&turn["role"])?, texts.join("\n"))
        });
    }
    Ok(())
}

fn blocks(reply: &Reply) -> Vec<Value> {
    let Message { content, tool_calls, .. } = &reply.message;
    let text = (!content.is_empty()).then(|| json!({"type": "text", "text": content}));
    let call = |call: &ToolCall| {
        // This API has no way to show arguments that are not an object.
        let input = call.arguments.as_object().cloned().unwrap_or_default();
        json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input})
    };
    text.into_iter().chain(tool_calls.iter().map(call)).collect()
}

fn write(request: &Value, reply: &Reply) -> Response {
    let blocks = blocks(reply);
    let stop_reason = match reply.cut_off {
        Some(_) => "max_tokens",
        None if reply.message.tool_calls.is_empty() => "end_turn",
        None => "tool_use",
    };
    let (input, output) = writing::usage(reply);
    let message = |content: &[Value], stop_reason: Option<&str>| {
        json!({
            "id": writing::id("msg_", request), "type": "message", "role": "assistant", "model": string(&request["model"]),
            "content": content, "stop_reason": stop_reason, "stop_sequence": null,
            "usage": {"input_tokens": input, "output_tokens": output},
        })
    };
    if request["stream"] != true {
        return writing::json_response(&message(&blocks, Some(stop_reason)));
    }
    let start = json!({"type": "message_start", "message": message(&[], None)});
    let end = [
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason, "stop_sequence": null}, "usage": {"output_tokens": output}}),
        json!({"type": "message_stop"}),
    ];
    writing::stream(
        [start].into_iter().chain(blocks.into_iter().enumerate().flat_map(block_events)).chain(end),
        "",
    )
}

fn block_events((index, mut block): (usize, Value)) -> [Value; 3] {
    let delta = if block["type"] == "text" {
        json!({"type": "text_delta", "text": std::mem::replace(&mut block["text"], json!(""))})
    } else {
        json!({"type": "input_json_delta", "partial_json": std::mem::replace(&mut block["input"], json!({})).to_string()})
    };
    [
        json!({"type": "content_block_start", "index": index, "content_block": block}),
        json!({"type": "content_block_delta", "index": index, "delta": delta}),
        json!({"type": "content_block_stop", "index": index}),
    ]
}
