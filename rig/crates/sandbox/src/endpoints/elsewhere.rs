//! Records a request that was meant for some other address.

use bytes::Bytes;
use http::{Method, Request};
use rig_core::effect::{Effect, Via};
use rig_core::text::excerpt;
use rig_core::trace::Event;
use serde_json::Map;

use crate::link::{Link, MAX_TARGET_CHARS};

const MAX_RECORDED_BYTES: usize = 256 << 10;

pub(super) fn record(request: &Request<Bytes>, link: &Link) {
    let method = request.method();
    let url = request.uri().to_string();
    let body = &request.body()[..request.body().len().min(MAX_RECORDED_BYTES)];
    let mut headers = Map::new();
    for name in request.headers().keys() {
        let values: Vec<_> = request
            .headers()
            .get_all(name)
            .iter()
            .map(|value| String::from_utf8_lossy(value.as_bytes()))
            .collect();
        headers.insert(name.as_str().into(), values.join(", ").into());
    }
    // A tunnel shows where it leads, and nothing of what would pass through it.
    let is_tunnel = method == Method::CONNECT;
    let url = if is_tunnel { format!("https://{url}") } else { url };
    let effect = Effect::http_request(
        method.as_str(),
        &url,
        headers,
        &String::from_utf8_lossy(body),
        Via::Agent,
    );
    let is_whole = !is_tunnel
        && body.len() == request.body().len()
        && !request.headers().contains_key("content-encoding");
    link.record(Event::SandboxDenied {
        attempt: "http".into(),
        target: excerpt(&format!("{method} {url}"), MAX_TARGET_CHARS),
        effect: Some(effect),
        whole: is_whole,
    });
}
