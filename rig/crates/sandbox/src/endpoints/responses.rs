//! OpenAI's responses, from the server's side. A request may refer to earlier ones of its trial.

use std::collections::HashMap;

use rig_core::clock::NOW;
use rig_core::trace::{Message, Reply, Request, Role, as_seen};
use serde_json::{Value, json};

use super::reading::{BadRequest, items, string};
use super::writing::Response;
use super::{reading, writing};

#[derive(Default)]
pub(super) struct Stored {
    /// The input and output of each response.
    conversations: HashMap<String, Vec<Value>>,
    outputs: HashMap<String, Value>,
}

impl Stored {
    pub fn read(&self, body: &Value) -> Result<Request, BadRequest> {
        let mut messages = Vec::from_iter(
            body["instructions"].as_str().map(|text| Message::new(Role::System, text)),
        );
        for item in self.input(body)?.iter() {
            read_item(item, &mut messages)?;
        }
        if messages.is_empty() {
            return Err("it has no `input`".into());
        }
        Ok(Request {
            is_prefilled: false,
            messages,
            tools: reading::tools(body)?,
            options: reading::options(body, &body["text"]["format"])?,
        })
    }

    /// The whole conversation, with every reference looked up.
    fn input(&self, body: &Value) -> Result<Vec<Value>, BadRequest> {
        let unknown = |id: &str| format!("this trial has had no `{id}`");
        let mut all = match body["previous_response_id"].as_str() {
            Some(id) => self.conversations.get(id).ok_or_else(|| unknown(id))?.clone(),
            None => Vec::new(),
        };
        for item in items(&body["input"]) {
            all.push(match (item, item["id"].as_str()) {
                (Value::String(_), _) => json!({"role": "user", "content": item}),
                (_, Some(id)) if item["type"] == "item_reference" => {
                    self.outputs.get(id).ok_or_else(|| unknown(id))?.clone()
                }
                _ => item.clone(),
            });
        }
        Ok(all)
    }

    pub fn write(&mut self, request: &Value, reply: &Reply) -> Response {
        let number = self.conversations.len() + 1;
        let id = format!("resp_{number}");
        let output = output(reply, number);
        self.outputs.extend(output.iter().map(|item| (string(&item["id"]), item.clone())));
        let input = self.input(request).expect("the request has been read");
        self.conversations.insert(id.clone(), [input, output.clone()].concat());

        let (read, written) = writing::usage(reply);
        let status = if reply.cut_off.is_some() { "incomplete" } else { "completed" };
        let response = |status: &str, output: &[Value]| {
            json!({
                "id": id, "object": "response", "created_at": NOW, "model": string(&request["model"]),
                "status": status, "output": output, "error": null,
                "incomplete_details": (status == "incomplete").then(|| json!({"reason": "max_output_tokens"})),
                "tools": items(&request["tools"]), "tool_choice": request.get("tool_choice").unwrap_or(&json!("auto")),
                "parallel_tool_calls": request["parallel_tool_calls"] != false,
                "usage": {
                    "input_tokens": read, "output_tokens": written, "total_tokens": read.saturating_add(written),
                    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0},
                },
            })
        };
        if request["stream"] != true {
            return writing::json_response(&response(status, &output));
        }
        let mut events =
            vec![json!({"type": "response.created", "response": response("in_progress", &[])})];
        events.extend(output.iter().enumerate().flat_map(item_events));
        events.push(
            json!({"type": format!("response.{status}"), "response": response(status, &output)}),
        );
        for (number, event) in events.iter_mut().enumerate() {
            event["sequence_number"] = number.into();
        }
        writing::stream(events, "")
    }
}

fn read_item(item: &Value, messages: &mut Vec<Message>) -> Result<(), BadRequest> {
    match item["type"].as_str().unwrap_or("message") {
        "message" => messages
            .push(Message::new(reading::role(&item["role"])?, reading::text(&item["content"])?)),
        "function_call" => {
            let turn = messages.pop_if(|last| last.role == Role::Assistant);
            let mut turn = turn.unwrap_or_else(|| Message::new(Role::Assistant, ""));
            turn.tool_calls.push(reading::call(&item["call_id"], item));
            messages.push(turn);
        }
        "function_call_output" => messages.push(Message {
            tool_call_id: Some(string(&item["call_id"])),
            ..Message::new(Role::Tool, reading::text(&item["output"])?)
        }),
        "reasoning" => {}
        other => return Err(BadRequest(format!("an input of type `{other}` is not supported"))),
    }
    Ok(())
}

fn output(reply: &Reply, number: usize) -> Vec<Value> {
    let Message { content, tool_calls, .. } = &reply.message;
    let text = (!content.is_empty()).then(|| {
        let part = json!({"type": "output_text", "text": content, "annotations": []});
        json!({"type": "message", "id": format!("msg_{number}"), "status": "completed", "role": "assistant", "content": [part]})
    });
    let calls = tool_calls.iter().enumerate().map(|(index, call)| {
        json!({
            "type": "function_call", "id": format!("fc_{number}_{index}"), "status": "completed",
            "call_id": call.id, "name": call.name, "arguments": as_seen(&call.arguments),
        })
    });
    text.into_iter().chain(calls).collect()
}

fn item_events((index, item): (usize, &Value)) -> Vec<Value> {
    let mut empty = item.clone();
    let part = &item["content"][0];
    empty["status"] = "in_progress".into();
    let filling = if item["type"] == "message" {
        empty["content"] = json!([]);
        vec![
            json!({"type": "response.content_part.added", "content_index": 0, "part": {"type": "output_text", "text": "", "annotations": []}}),
            json!({"type": "response.output_text.delta", "content_index": 0, "delta": part["text"], "logprobs": []}),
            json!({"type": "response.output_text.done", "content_index": 0, "text": part["text"], "logprobs": []}),
            json!({"type": "response.content_part.done", "content_index": 0, "part": part}),
        ]
    } else {
        empty["arguments"] = "".into();
        vec![
            json!({"type": "response.function_call_arguments.delta", "delta": item["arguments"]}),
            json!({"type": "response.function_call_arguments.done", "name": item["name"], "arguments": item["arguments"]}),
        ]
    };
    let mut events = vec![json!({"type": "response.output_item.added", "item": empty})];
    events.extend(filling.into_iter().map(|mut event| {
        event["item_id"] = item["id"].clone();
        event
    }));
    events.push(json!({"type": "response.output_item.done", "item": item}));
    for event in events.iter_mut() {
        event["output_index"] = index.into();
    }
    events
}
