use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Header, Response};

/// An OpenAI-compatible server on loopback. It stops when it is dropped.
pub struct Server {
    listener: Arc<tiny_http::Server>,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Server {
    /// `answer` gets each request's body, with its headers under `headers`. In what it returns,
    /// `status` and `headers` set those of the response, and `hang` withholds it.
    pub fn new(mut answer: impl FnMut(&Value) -> Value + Send + 'static) -> Self {
        let listener = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let (incoming, seen) = (Arc::clone(&listener), Arc::clone(&requests));
        thread::spawn(move || {
            let mut hanging = Vec::new();
            for mut request in incoming.incoming_requests() {
                let mut body: Value = serde_json::from_reader(request.as_reader()).unwrap();
                let headers = request.headers().iter();
                body["headers"] = headers
                    .map(|h| (h.field.to_string().to_lowercase(), h.value.as_str()))
                    .collect();
                body["url"] = request.url().into();
                let reply = answer(&body);
                seen.lock().unwrap().push(body);
                if reply["hang"] == true {
                    hanging.push(request);
                    continue;
                }
                let code = reply["status"].as_u64().unwrap_or(200) as u16;
                // This server's thread pool can starve a new connection while old ones stay open.
                let close = Header::from_bytes("connection", "close").unwrap();
                let mut response = Response::from_string(reply.to_string())
                    .with_status_code(code)
                    .with_header(close);
                for (name, value) in reply["headers"].as_object().into_iter().flatten() {
                    response.add_header(
                        Header::from_bytes(name.as_str(), value.as_str().unwrap()).unwrap(),
                    );
                }
                _ = request.respond(response);
            }
        });
        Self { listener, requests }
    }

    /// Gives the nth reply to the nth request of each conversation, and the last to any later one.
    pub fn playing(replies: impl Into<Vec<Value>>) -> Self {
        let replies = replies.into();
        Self::new(move |request| replies[Self::turn(request).min(replies.len() - 1)].clone())
    }

    /// How many replies the conversation has had.
    pub fn turn(request: &Value) -> usize {
        request["messages"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|message| message["role"] == "assistant")
            .count()
    }

    pub fn url(&self) -> String {
        format!("http://{}/v1", self.listener.server_addr())
    }

    /// The suite's `model` that reaches it.
    pub fn model(&self) -> Value {
        json!({"provider": "openai", "name": "test", "base_url": self.url(), "retries": 0})
    }

    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.listener.unblock();
    }
}

pub fn says(text: &str) -> Value {
    json!({"choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": text}}]})
}

pub fn calls(tool: &str, arguments: Value) -> Value {
    let function = json!({"name": tool, "arguments": arguments.to_string()});
    raw_calls("tool_calls", json!([{"id": "call", "type": "function", "function": function}]))
}

pub fn raw_calls(finish_reason: &str, tool_calls: Value) -> Value {
    let message = json!({"role": "assistant", "content": null, "tool_calls": tool_calls});
    json!({"choices": [{"finish_reason": finish_reason, "message": message}]})
}

pub fn status(code: u16, message: &str) -> Value {
    json!({"status": code, "error": {"message": message}})
}
