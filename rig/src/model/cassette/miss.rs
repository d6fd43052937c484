//! Says how a request that a cassette lacks differs from the nearest one that it has.

use serde_json::{Value, json};

use super::Canonical;
use super::tape::{Exchange, Key, Tape};
use crate::trace::{CASSETTE_MISS, Listing, as_seen};

/// Characters shown before and after the point where two texts part.
const BEFORE: usize = 20;
const AFTER: usize = 40;

pub(super) fn explain(tape: &Tape, key: &Key, request: &Canonical, tools: &[Listing]) -> String {
    format!("{CASSETTE_MISS}: {}", difference(tape, key, request, tools))
}

fn difference(tape: &Tape, key: &Key, request: &Canonical, tools: &[Listing]) -> String {
    let nearness = |exchange: &&Exchange| {
        let (old, new) = (&exchange.request.messages, &request.messages);
        let shared = old.iter().zip(new).take_while(|(old, new)| old == new).count();
        let length = std::cmp::Reverse(old.len().abs_diff(new.len()));
        (exchange.case == key.case, shared, length, exchange.request.tools == request.tools)
    };
    let candidates = tape.exchanges.values().filter(|exchange| exchange.caller == key.caller);
    let Some(nearest) = candidates.rev().max_by_key(nearness) else {
        return format!(
            "it holds no request of the {}",
            json!(key.caller).as_str().unwrap_or_default()
        );
    };
    let whole = |request: &Canonical, tools: &[Listing]| json!({"model": request.model, "settings": request.settings, "messages": request.messages, "tools": tools});
    let recorded_tools = tape.listings.get(&nearest.request.tools).map_or(&[][..], Vec::as_slice);
    let difference =
        first_difference("", &whole(&nearest.request, recorded_tools), &whole(request, tools));
    match (nearest.case == key.case, difference) {
        (true, Some(difference)) => difference,
        (true, None) => "this request was made more often than it was recorded".into(),
        (false, Some(difference)) => {
            format!("this case is not recorded; against `{}`, {difference}", nearest.case)
        }
        (false, None) => {
            format!("this case is not recorded, though `{}` has the same request", nearest.case)
        }
    }
}

fn first_difference(path: &str, recorded: &Value, now: &Value) -> Option<String> {
    match (recorded, now) {
        _ if recorded == now => None,
        (Value::Array(old), Value::Array(new)) => (0..old.len().max(new.len())).find_map(|index| {
            first_difference(&format!("{path}[{index}]"), &recorded[index], &now[index])
        }),
        (Value::Object(old), Value::Object(new)) => (old.keys().chain(new.keys()))
            .find_map(|key| first_difference(&format!("{path}.{key}"), &recorded[key], &now[key])),
        _ => {
            let (old, new) = (as_seen(recorded), as_seen(now));
            let shared = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
            let around = |value: &Value, text: &str| {
                let start = shared.saturating_sub(BEFORE);
                let shown: String = text.chars().skip(start).take(shared - start + AFTER).collect();
                let more = |is_cut| if is_cut { "…" } else { "" };
                let shown = format!(
                    "`{}{shown}{}`",
                    more(start > 0),
                    more(text.chars().count() > shared + AFTER)
                );
                if value.is_null() { "absent".into() } else { shown }
            };
            Some(format!(
                "{} was {} and is now {}",
                &path[1..],
                around(recorded, &old),
                around(now, &new)
            ))
        }
    }
}
