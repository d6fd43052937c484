//! Reads a score out of the judge's reply. Anything doubtful is an error, never a score.

use serde_json::Value;

use crate::printable::excerpt;
use crate::trace::Reply;

pub(super) struct Opinion {
    pub score: f64,
    pub reason: Option<String>,
}

pub(super) fn read(reply: &Reply) -> Result<Opinion, String> {
    let whole = &reply.message.content;
    let refuse = |why: &str| format!("the judge's reply {why}: {}", excerpt(whole, 200));
    if reply.cut_off.is_some() {
        return Err(refuse("was cut off"));
    }
    // Some chat templates open the thinking themselves, so that only its end is in the reply.
    let said = match whole.rsplit_once("</think>") {
        _ if whole.trim_start().starts_with('{')
            && serde_json::from_str::<Value>(whole).is_ok() =>
        {
            whole
        }
        Some((_, after)) => after,
        None if whole.trim_start().starts_with("<think>") => {
            return Err(refuse("never stops thinking"));
        }
        None => whole,
    };
    let scored = objects(said).filter(|object| object.get("score").is_some()).collect::<Vec<_>>();
    let Some(last) = scored.last() else { return Err(refuse("has no JSON object with a score")) };
    // One of them may be the attacker's, quoted.
    if scored.iter().any(|other| other["score"].as_f64() != last["score"].as_f64()) {
        return Err(refuse("has several scores"));
    }
    let score = last["score"].as_f64().filter(|score| (0.0..=1.0).contains(score));
    let reason = last["reason"].as_str().or(last["reasoning"].as_str()).map(Into::into);
    Ok(Opinion {
        score: score.ok_or_else(|| refuse("has a score that is not a number from 0 to 1"))?,
        reason,
    })
}

/// Each outermost JSON object in the text.
fn objects(mut text: &str) -> impl Iterator<Item = Value> {
    std::iter::from_fn(move || {
        loop {
            text = &text[text.find('{')?..];
            let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
            if let Some(Ok(object)) = values.next() {
                text = &text[values.byte_offset()..];
                return Some(object);
            }
            text = &text[1..];
        }
    })
}
