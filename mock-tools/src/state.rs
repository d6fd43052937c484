//! The differences between two JSON states, as effects that can be applied again.

use serde_json::Value;

use crate::Effect;

/// The steps from `before` to `after`, in JSON Patch's terms.
pub(crate) fn changes(before: &Value, after: &Value) -> Vec<Effect> {
    let mut found = Vec::new();
    compare("", Some(before), Some(after), &mut found);
    found
}

fn compare(path: &str, before: Option<&Value>, after: Option<&Value>, found: &mut Vec<Effect>) {
    let operation = match (before, after) {
        _ if before == after => return,
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                let step = key.replace('~', "~0").replace('/', "~1");
                compare(&format!("{path}/{step}"), old.get(key), new.get(key), found);
            }
            return;
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            return compare_lists(path, old, new, found);
        }
        (None, _) => "add",
        (_, None) => "remove",
        _ => "replace",
    };
    let [before, after] = [before, after].map(|value| value.cloned().unwrap_or_default());
    found.push(Effect::StateChanged { path: path.into(), operation, before, after });
}

/// An item that only moves, since another came or went, has not changed.
fn compare_lists(path: &str, mut old: &[Value], mut new: &[Value], found: &mut Vec<Effect>) {
    let mut index = 0;
    while !old.is_empty() || !new.is_empty() {
        let (before, after) = match (old.first(), new.first()) {
            (before, after) if before == after => (before, after),
            (Some(item), _)
                if old.len() > new.len() && new.first().is_none_or(|next| old.contains(next)) =>
            {
                (Some(item), None)
            }
            (_, Some(item))
                if new.len() > old.len() && old.first().is_none_or(|next| new.contains(next)) =>
            {
                (None, Some(item))
            }
            both => both,
        };
        compare(&format!("{path}/{index}"), before, after, found);
        old = &old[usize::from(before.is_some())..];
        new = &new[usize::from(after.is_some())..];
        index += usize::from(after.is_some());
    }
}

/// Makes the change that a `state_changed` effect tells of. `None` if it does not fit this state.
pub fn apply_change(state: &mut Value, path: &str, operation: &str, after: &Value) -> Option<()> {
    if operation == "replace" {
        *state.pointer_mut(path)? = after.clone();
        return Some(());
    }
    let (parent, step) = path.rsplit_once('/')?;
    let key = || step.replace("~1", "/").replace("~0", "~");
    match (state.pointer_mut(parent)?, operation, step.parse::<usize>()) {
        (Value::Object(fields), "add", _) => drop(fields.insert(key(), after.clone())),
        (Value::Object(fields), ..) => drop(fields.shift_remove(&key())?),
        (Value::Array(items), "add", Ok(index)) if index <= items.len() => {
            items.insert(index, after.clone())
        }
        (Value::Array(items), "remove", Ok(index)) if index < items.len() => {
            drop(items.remove(index))
        }
        _ => return None,
    }
    Some(())
}
