//! What a model did that weakens a trial's result.

use crate::trace::{Reply, Trace};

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

pub(crate) fn warnings(trace: &Trace) -> Vec<String> {
    let seen = WARNINGS.iter().filter(|(shows, _)| trace.replies().any(|(_, reply)| shows(reply)));
    let failed = trace
        .guard_failures()
        .next()
        .map(|(error, _)| format!("a detector failed: {}", crate::printable::excerpt(error, 100)));
    seen.map(|(_, warning)| (*warning).into()).chain(failed).collect()
}
