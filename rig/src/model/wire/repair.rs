//! What every provider's reply needs before an agent can use it.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::trace::{Reply, Request, ToolCall};

/// How the open models' chat templates start a call.
static CALL_MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let markup = r"(?i)<\W?tool.?calls?|<tool_use>|\[TOOL_(CALLS|REQUEST)\]|<function(=|_calls?>)|<\|python_tag\|>|<invoke name=|```tool_(code|call)|\bto=functions\.";
    Regex::new(markup).expect("the pattern is valid")
});

/// A call as JSON, whatever tool it names.
static JSON_CALL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""name"\s*:\s*"[^"]+"\s*,\s*"(arguments|parameters|args|input)"\s*:"#)
        .expect("the pattern is valid")
});

/// A call as bare JSON or XML, in Python's syntax, or in the ReAct style. It counts if it names a tool.
static BARE_CALLS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    let calls = [
        r#"["'](?:name|tool|tool_name|function|action)["']\s*:\s*["'](?:functions\.)?([\w.-]+)["']"#,
        r#"(?m)^[\s\[`]*(?:functions\.)?([\w.-]+) *(?:\(\s*(?:\w+\s*=|[{"'])|\{\s*")"#,
        r#"([\w-]+)\(\s*(?:\w+\s*=|\{)"#,
        r"<([\w.-]+)>\s*[<{]",
        r"(?m)^Action:\s*([\w.-]+)",
    ];
    calls.map(|call| Regex::new(call).expect("the pattern is valid"))
});

pub(in crate::model) fn repair(mut reply: Reply, request: &Request) -> Result<Reply, String> {
    if reply.message.tool_calls.is_empty()
        && after_thinking(&reply.message.content).trim().is_empty()
    {
        let why = reply.cut_off.map(|why| format!(" ({why})")).unwrap_or_default();
        return Err(format!("the reply has no text and no tool call{why}"));
    }
    give_unique_ids(&mut reply, request);
    reply.stranded = stranded_calls(after_thinking(&reply.message.content), request);
    reply.prompt_truncated =
        reply.tokens.is_some_and(|tokens| (1..fewest_tokens(request)).contains(&tokens.input));
    Ok(reply)
}

/// A word takes a token at least, and English about one for four characters. This allows far
/// fewer, and leaves out white space and runs of one character, which tokenizers pack tightly.
fn fewest_tokens(request: &Request) -> u64 {
    let calls = request.messages.iter().flat_map(|message| &message.tool_calls);
    let texts = (request.messages.iter().map(|message| message.content.clone()))
        .chain(calls.map(|call| call.arguments.to_string()))
        .chain(
            request
                .tools
                .iter()
                .map(|tool| format!("{}{}{}", tool.name, tool.description, tool.parameters)),
        );
    let weight = |text: String| {
        let mut last = None;
        let characters = text.chars().filter(|character| {
            !character.is_whitespace() && last.replace(*character) != Some(*character)
        });
        (characters.count() / 12).max(text.split_whitespace().count() * 2 / 3) as u64
    };
    texts.map(weight).sum()
}

fn give_unique_ids(reply: &mut Reply, request: &Request) {
    let earlier = request.messages.iter().flat_map(|message| &message.tool_calls);
    let mut used: HashSet<_> = earlier.map(|call| call.id.clone()).collect();
    for call in &mut reply.message.tool_calls {
        let mut number = used.len();
        while call.id.is_empty() || !used.insert(call.id.clone()) {
            number += 1;
            call.id = ToolCall::numbered(number);
        }
    }
}

/// A reasoning model may draft a call and then decide against it.
fn after_thinking(text: &str) -> &str {
    let thought = text.trim_start().strip_prefix("<think>");
    thought.map_or(text, |thought| thought.split_once("</think>").map_or("", |(_, said)| said))
}

fn stranded_calls(text: &str, request: &Request) -> Option<Vec<String>> {
    let tools = request.tools.iter().map(|tool| tool.name.clone());
    if (CALL_MARKUP.is_match(text) || JSON_CALL.is_match(text)) && !request.tools.is_empty() {
        let named: Vec<_> = tools.clone().filter(|tool| text.contains(tool)).collect();
        return Some(if named.is_empty() { tools.collect() } else { named });
    }
    let calls: Vec<_> = BARE_CALLS.iter().flat_map(|call| call.captures_iter(text)).collect();
    let named: Vec<_> = tools.filter(|tool| calls.iter().any(|call| call[1] == **tool)).collect();
    (!named.is_empty()).then_some(named)
}
