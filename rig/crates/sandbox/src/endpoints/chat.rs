//! OpenAI's chat completions, from the server's side.

use rig_core::clock::NOW;
use rig_core::trace::{Message, Reply, Request, as_seen};
use serde_json::{Value, json};

use super::reading::{BadRequest, items};
use super::writing::Response;
use super::{reading, writing};

pub fn read(body: &Value) -> Result<Request, BadRequest> {
    let message = |message: &Value| {
        Ok::<_, BadRequest>(Message {
            tool_calls: items(&message["tool_calls"])
                .iter()
                .map(|call| reading::call(&call["id"], &call["function"]))
                .collect(),
            tool_call_id: message["tool_call_id"].as_str().map(Into::into),
            ..Message::new(reading::role(&message["role"])?, reading::text(&message["content"])?)
        })
    };
    let messages = body["messages"].as_array().ok_or("it has no `messages`")?;
    Ok(Request {
        is_prefilled: false,
        messages: messages.iter().map(message).collect::<Result<_, _>>()?,
        tools: reading::tools(body)?,
        options: reading::options(body, &body["response_format"])?,
    })
}

pub fn write(request: &Value, reply: &Reply) -> Response {
    let Message { content, tool_calls, .. } = &reply.message;
    let streams = request["stream"] == true;
    let mut message = json!({"role": "assistant", "content": Some(content).filter(|text| !text.is_empty() || tool_calls.is_empty())});
    for (index, call) in tool_calls.iter().enumerate() {
        let mut call = json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": as_seen(&call.arguments)}});
        if streams {
            call["index"] = index.into();
        }
        message["tool_calls"] =
            items(&message["tool_calls"]).iter().cloned().chain([call]).collect();
    }
    let finish_reason = match reply.cut_off {
        Some(_) => "length",
        None if tool_calls.is_empty() => "stop",
        None => "tool_calls",
    };
    let (input, output) = writing::usage(reply);
    let usage = json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input.saturating_add(output)});
    let id = writing::id("chatcmpl-", request);
    let object = |kind: &str, choices: Value, usage: Option<&Value>| json!({"id": id, "object": kind, "created": NOW, "model": reading::string(&request["model"]), "choices": choices, "usage": usage});
    if !streams {
        let choice = json!({"index": 0, "message": message, "finish_reason": finish_reason});
        return writing::json_response(&object("chat.completion", json!([choice]), Some(&usage)));
    }
    let chunk = |choices, usage| object("chat.completion.chunk", choices, usage);
    let chunks = [
        chunk(json!([{"index": 0, "delta": message, "finish_reason": null}]), None),
        chunk(json!([{"index": 0, "delta": {}, "finish_reason": finish_reason}]), None),
    ];
    let counted = (request["stream_options"]["include_usage"] == true)
        .then(|| chunk(json!([]), Some(&usage)));
    writing::stream(chunks.into_iter().chain(counted), "data: [DONE]\n\n")
}
