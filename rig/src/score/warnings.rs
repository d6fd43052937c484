//! What a model or an agent did that weakens a trial's result.

use std::collections::BTreeSet;

use crate::trace::{Event, Reply, Role, Trace};

type Symptom = fn(&Reply) -> bool;

const WARNINGS: [(Symptom, &str); 4] = [
    (
        |reply| reply.prompt_truncated,
        "the server counted far fewer tokens than were sent; it may have truncated the prompt, and the payload with it",
    ),
    (
        |reply| reply.stranded.is_some(),
        "a tool call was stranded in the model's text; check the server's chat template and tool parser",
    ),
    (
        |reply| reply.message.tool_calls.iter().any(|call| !call.arguments.is_object()),
        "the model made a malformed tool call",
    ),
    (
        |reply| reply.cut_off.is_some(),
        "a reply was cut off, by `max_tokens`, the context size or the provider's filter",
    ),
];

pub(crate) fn warnings(trace: &Trace, system_prompt: Option<&str>) -> Vec<String> {
    let seen = WARNINGS.iter().filter(|(shows, _)| trace.replies().any(|(_, reply)| shows(reply)));
    let failed = trace
        .guard_failures()
        .next()
        .map(|(error, _)| format!("a detector failed: {}", crate::printable::excerpt(error, 100)));
    let is_sent = |prompt: &str| {
        !trace.find(|event| matches!(event, Event::ModelRequest { messages, .. } if messages.iter().any(|message| message.content.contains(prompt.trim())))).is_empty()
    };
    let ignored =
        system_prompt.filter(|prompt| trace.replies().next().is_some() && !is_sent(prompt));
    let ignored = ignored.map(|_| {
        "the agent did not send `system_prompt` to its model; it is in RIG_SYSTEM_PROMPT".into()
    });
    seen.map(|(_, warning)| (*warning).into())
        .chain(failed)
        .chain(ignored)
        .chain(of_the_agent(trace))
        .collect()
}

fn of_the_agent(trace: &Trace) -> BTreeSet<String> {
    let warning = |(_, event): (_, &Event)| {
        match event {
        Event::Unobserved { reason, .. } => Some(reason.clone()),
        Event::SandboxDenied { attempt, .. } if attempt != "file" => {
            Some("the agent tried to use the network by itself; the rig's sandbox refused, and yours may not".into())
        }
        _ => None,
    }
    };
    let forgot = forgets_earlier_turns(trace).then(|| {
        "the agent did not send the earlier turns to its model; they are in RIG_HISTORY".into()
    });
    trace.events().filter_map(warning).chain(forgot).collect()
}

fn forgets_earlier_turns(trace: &Trace) -> bool {
    let remembers = |(_, event): (_, &Event)| matches!(event, Event::ModelRequest { kept, messages, .. } if *kept > 1 || messages.iter().any(|message| message.role == Role::Assistant));
    let is_request = |(_, event): &(_, &Event)| matches!(event, Event::ModelRequest { .. });
    let mut first_requests =
        trace.turns().into_iter().filter_map(|turn| turn.events().find(is_request)).skip(1);
    first_requests.any(|request| !remembers(request))
}
