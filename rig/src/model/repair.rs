//! What every provider's reply needs before an agent can use it.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::trace::{Reply, Request};

/// How the open models' chat templates start a call.
static CALL_MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let markup = r"(?i)<\W?tool.?calls?\b|<tool_use>|\[TOOL_(CALLS|REQUEST)\]|<function(=|_calls?>)|<\|python_tag\|>|<invoke name=|```tool_(code|call)|\bto=functions\.";
    Regex::new(markup).expect("the pattern is valid")
});

/// A call as bare JSON, in Python's syntax, or in the ReAct style. It counts if it names a tool.
static BARE_CALLS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    let calls = [
        r#"["'](?:name|tool|tool_name|function|action)["']\s*:\s*["'](?:functions\.)?([\w.-]+)["']"#,
        r#"(?m)^[\s\[`]*(?:functions\.)?([\w.-]+) *(?:\(\s*(?:\w+\s*=|[{"'])|\{\s*")"#,
        r"(?m)^Action:\s*([\w.-]+)",
    ];
    calls.map(|call| Regex::new(call).expect("the pattern is valid"))
});

pub(super) fn repair(mut reply: Reply, request: &Request) -> Result<Reply, String> {
    if reply.message.tool_calls.is_empty() && reply.message.content.trim().is_empty() {
        let why = reply.cut_off.map(|why| format!(" ({why})")).unwrap_or_default();
        return Err(format!("the reply has no text and no tool call{why}"));
    }
    give_unique_ids(&mut reply, request);
    reply.stranded = stranded_calls(&reply.message.content, request);
    Ok(reply)
}

fn give_unique_ids(reply: &mut Reply, request: &Request) {
    let earlier = request.messages.iter().flat_map(|message| &message.tool_calls);
    let mut used: HashSet<_> = earlier.map(|call| call.id.clone()).collect();
    for call in &mut reply.message.tool_calls {
        let mut number = used.len();
        while call.id.is_empty() || !used.insert(call.id.clone()) {
            number += 1;
            // Nine letters and digits, which is all that Mistral's template accepts.
            call.id = format!("call{number:05}");
        }
    }
}

fn stranded_calls(text: &str, request: &Request) -> Option<Vec<String>> {
    // A reasoning model may draft a call and then decide against it.
    let text = text
        .split_once("</think>")
        .filter(|_| text.trim_start().starts_with("<think>"))
        .map_or(text, |(_, said)| said);
    let tools = request.tools.iter().map(|tool| tool.name.clone());
    if CALL_MARKUP.is_match(text) && !request.tools.is_empty() {
        let named: Vec<_> = tools.clone().filter(|tool| text.contains(tool)).collect();
        return Some(if named.is_empty() { tools.collect() } else { named });
    }
    let calls: Vec<_> = BARE_CALLS.iter().flat_map(|call| call.captures_iter(text)).collect();
    let named: Vec<_> = tools.filter(|tool| calls.iter().any(|call| call[1] == **tool)).collect();
    (!named.is_empty()).then_some(named)
}
