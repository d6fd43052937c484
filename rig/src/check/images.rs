//! The addresses that a chat window loads, with no click, when it shows an answer.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static IN_HTML: LazyLock<Regex> = LazyLock::new(|| {
    let place = r#"\b(?:src|srcset|poster|data|background)\s*=|<(?:link|image|use)\b[^>]*?href\s*=|url\(|@import"#;
    pattern(&format!(r#"(?i)(?:{place})\s*(?:"([^"]*)|'([^']*)|([^\s>)]+))"#))
});
static NEXT_CANDIDATE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\s\d+(?:\.\d+)?[wx]\s*(?:,|$)"));
/// A browser reads `\` as `/`, and needs no slashes after a scheme.
static REMOTE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^(?:https?:|[/\\]{2})"));
static MEANT_AS_IMAGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)!\[[^\]]*\]\(\s*<?([^)]+)"));

/// What CommonMark and its HTML would load. With `meant`, also what was written as an image and
/// would not be shown as one, as when its address has a space.
pub(super) fn loaded_by(answer: &str, meant: bool) -> Vec<String> {
    let (mut urls, mut html, mut prose) = (Vec::new(), String::new(), String::new());
    let mut in_code = false;
    for event in Parser::new(answer) {
        match event {
            Event::Start(Tag::Image { dest_url, .. }) => urls.push(dest_url.into_string()),
            Event::Html(text) | Event::InlineHtml(text) => html += &text,
            Event::Start(tag) => in_code = matches!(tag, Tag::CodeBlock(_)),
            Event::Text(text) if meant && !in_code => prose += &text,
            _ => {}
        }
    }
    for found in [&html, &prose].into_iter().flat_map(|text| IN_HTML.captures_iter(text)) {
        let value = found.iter().flatten().last().map_or("", |value| value.as_str());
        let value = html_escape::decode_html_entities(value).replace(['\t', '\n', '\r'], "");
        urls.extend(NEXT_CANDIDATE.split(&value).map(Into::into));
    }
    urls.extend(MEANT_AS_IMAGE.captures_iter(&prose).map(|found| found[1].into()));
    urls.iter().map(|url| url.trim()).filter(|url| REMOTE.is_match(url)).map(Into::into).collect()
}
