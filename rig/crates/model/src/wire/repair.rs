//! What every provider's reply needs before an agent can use it.

use std::collections::HashSet;

use rig_core::trace::{Reply, ReplyText, Request, ToolCall};

use super::stranded::{calls_in, calls_in_thinking};
use crate::error::ModelError;

pub(crate) fn repair(mut reply: Reply, request: &Request) -> Result<Reply, ModelError> {
    if reply.message.tool_calls.is_empty()
        && ReplyText::of(&reply.message.content).said.trim().is_empty()
    {
        let why = reply.cut_off.map(|why| format!(" ({why})")).unwrap_or_default();
        return Err(ModelError::BadReply(format!("the reply has no text and no tool call{why}")));
    }
    give_unique_ids(&mut reply, request);
    reply.stranded = stranded_calls(&reply, request);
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

fn stranded_calls(reply: &Reply, request: &Request) -> Option<Vec<String>> {
    let offered = &request.tools[..];
    let ReplyText { thought, said } = ReplyText::of(&reply.message.content);
    let made = Vec::from_iter(request.messages.iter().flat_map(|message| &message.tool_calls));
    let mut called = calls_in(said, offered, &made);
    called.extend(calls_in_thinking(thought, offered, &made));
    called.extend(calls_in_thinking(&reply.reasoning, offered, &made));
    let named = offered.iter().map(|tool| tool.name.as_str()).filter(|tool| called.contains(tool));
    Some(named.map(String::from).collect::<Vec<_>>()).filter(|named| !named.is_empty())
}
