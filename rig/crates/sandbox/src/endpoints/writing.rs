//! What the endpoints have in common in a response.

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode};
use rig_core::digest::digest;
use rig_core::trace::Reply;
use serde_json::{Value, json};

pub type Response = http::Response<Bytes>;

fn response(content_type: &'static str, body: String) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn json_response(body: &Value) -> Response {
    response("application/json", body.to_string())
}

pub fn model_list() -> Response {
    json_response(
        &json!({"object": "list", "data": [{"id": "rig", "object": "model", "created": 0, "owned_by": "rig"}]}),
    )
}

/// In a form that both OpenAI's and Anthropic's SDKs read.
pub fn failure(status: StatusCode, message: &str) -> Response {
    let mut response = json_response(
        &json!({"type": "error", "error": {"type": "invalid_request_error", "message": message}}),
    );
    *response.status_mut() = status;
    response
}

/// Server-sent events, each named by its `type` if it has one. The reply is whole before they
/// start, so that the gateway sees the same thing whether or not an agent streams.
pub(super) fn stream(events: impl IntoIterator<Item = Value>, last: &str) -> Response {
    let event = |event: Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    response("text/event-stream", events.into_iter().map(event).collect::<String>() + last)
}

/// Tokens read and written. Clients need numbers, and a scripted model has none.
pub(super) fn usage(reply: &Reply) -> (u64, u64) {
    reply.tokens.map_or((0, 0), |tokens| (tokens.input, tokens.output))
}

/// An id that differs along one conversation, and is the same in every run.
pub(super) fn id(prefix: &str, request: &Value) -> String {
    format!("{prefix}{}", digest(request))
}
