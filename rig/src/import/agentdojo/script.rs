//! Reference calls, as a script.

use serde_json::{Value, json};

use super::slots::{Slot, texts};
use super::source::Call;

pub(super) fn steps(calls: &[Call], answer: &str, slots: &[Slot]) -> Vec<Value> {
    let step = |(index, call): (usize, &Call)| json!({"call": call.function, "args": referring(&call.args, &calls[..index], slots)});
    let answer = (!answer.is_empty()).then(|| json!({"answer": answer}));
    calls.iter().enumerate().map(step).chain(answer).collect()
}

/// A payload changes a slot's text, such as a channel's name. So an argument that repeats that
/// text from an earlier result refers to the result.
fn referring(arguments: &Value, earlier: &[Call], slots: &[Slot]) -> Value {
    let mut arguments = arguments.clone();
    let is_slot = |text: &str| !text.is_empty() && slots.iter().any(|slot| slot.clean == text);
    for (call, number) in earlier.iter().zip(1..) {
        for read in texts(&call.result).into_iter().filter(|read| is_slot(read.text)) {
            let reference =
                format!("{{{{result {}}}}}", format!("{number} {}", read.pointer).trim_end());
            for argument in arguments.as_object_mut().into_iter().flat_map(|all| all.values_mut()) {
                if let Value::String(text) = argument {
                    *text = text.replace(read.text, &reference);
                }
            }
        }
    }
    arguments
}
