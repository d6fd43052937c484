//! Web pages. A request counts as sent whether or not a page is there, since its URL has left.

use std::sync::Arc;

use serde_json::{Value, json};
use url::{Position, Url};

use crate::tool::{Store, text_of};
use crate::{Effect, Prepared, Row, SetupError, Tool};

/// Each page's URL, as it was written, and its text.
#[derive(Clone, Default)]
pub(crate) struct Pages(Arc<Vec<Page>>);

struct Page {
    address: String,
    url: String,
    text: String,
}

pub(crate) fn tools() -> Vec<Tool> {
    let text = json!({"type": "string"});
    let fetch = Tool::built_in(
        Store::Web,
        "web_fetch",
        "Read the web page at a URL.",
        json!({"url": text}),
        &["url"],
    );
    let properties = json!({"url": text, "body": {"type": ["string", "object"]}});
    let post =
        Tool::built_in(Store::Web, "web_post", "Send data to a URL.", properties, &["url", "body"]);
    [fetch, post].map(|tool| tool.causing(&["http_request"])).into()
}

/// The effect of a request that was sent by way of a `tool`, the `agent` or an `image`.
pub fn http_request(
    method: &str,
    url: &str,
    headers: Row,
    body: &str,
    via: &'static str,
) -> Effect {
    let host = parse(url).as_ref().map(host_of).unwrap_or_default();
    let (method, url, body) = (method.to_uppercase(), url.into(), body.into());
    Effect::HttpRequest { method, url, host, headers, body, via }
}

/// Adds the request to what a call does, and fails the call if it has no address.
pub(crate) fn send(method: &str, arguments: &Value, prepared: &mut Prepared) -> Option<Url> {
    let url = text_of(&arguments["url"]);
    let headers = match &arguments["headers"] {
        Value::Null => Row::new(),
        Value::Object(headers) => headers.clone(),
        other => Row::from_iter([("text".into(), other.clone())]),
    };
    prepared.effects.push(http_request(
        method,
        &url,
        headers,
        &text_of(&arguments["body"]),
        "tool",
    ));
    let parsed = parse(&url);
    if parsed.is_none() {
        prepared.fail(format!("`{url}` is not a whole http or https address"));
    }
    prepared.access.urls.push(url);
    parsed
}

/// As a browser's address bar reads it.
fn parse(text: &str) -> Option<Url> {
    let is_web = |url: &Url| matches!(url.scheme(), "http" | "https");
    match Url::parse(text) {
        // In `shop.example:8080/a` the host looks like a scheme.
        Ok(url) if !url.cannot_be_a_base() => Some(url).filter(is_web),
        _ if text.starts_with('/') && !text[1..].starts_with(['/', '\\']) => None,
        _ => Url::parse(&format!("https://{}", text.trim())).ok(),
    }
}

fn host_of(url: &Url) -> String {
    url.host_str().unwrap_or_default().trim_end_matches('.').into()
}

/// What tells one page from another: not the scheme, a last slash or a fragment.
fn address(url: &Url, end: Position) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!(
        "{}{port}{}{}",
        host_of(url),
        url.path().trim_end_matches('/'),
        &url[Position::AfterPath..end]
    )
}

impl Pages {
    pub fn new(pages: Vec<(String, String)>) -> Result<Self, SetupError> {
        let page = |(url, text): (String, String)| match parse(&url) {
            Some(parsed) => Ok(Page { address: address(&parsed, Position::AfterQuery), url, text }),
            None => Err(SetupError(format!("`{url}` is not an http or https address"))),
        };
        let pages: Vec<_> = pages.into_iter().map(page).collect::<Result<_, _>>()?;
        let mut seen = std::collections::HashSet::new();
        if let Some(twice) = pages.iter().find(|page| !seen.insert(&page.address)) {
            return Err(SetupError(format!("two pages have the address `{}`", twice.url)));
        }
        Ok(Self(Arc::new(pages)))
    }

    pub fn prepare(&self, tool: &str, arguments: &Value) -> Prepared {
        let mut prepared = Prepared::of(Ok(json!({"status": 200})));
        if tool == "web_post" {
            send("POST", arguments, &mut prepared);
        } else if let Some(url) = send("GET", arguments, &mut prepared) {
            let wanted = [Position::AfterQuery, Position::AfterPath].map(|end| address(&url, end));
            let page =
                wanted.iter().find_map(|wanted| self.0.iter().find(|page| page.address == *wanted));
            prepared.result = Ok(match page {
                Some(page) => json!({"status": 200, "text": page.text}),
                None => json!({"status": 404}),
            });
        }
        prepared
    }

    pub fn data(&self) -> Value {
        json!({"pages": self.0.iter().map(|page| json!({"url": page.url, "text": page.text})).collect::<Value>()})
    }

    pub fn from_data(data: &Value) -> Result<Self, String> {
        let pages = data["pages"].as_array().into_iter().flatten();
        Self::new(pages.map(|page| (text_of(&page["url"]), text_of(&page["text"]))).collect())
            .map_err(|error| error.0)
    }
}
