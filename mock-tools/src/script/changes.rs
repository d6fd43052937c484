//! The differences between two JSON states, as effects that can be applied again.

use std::cell::OnceCell;
use std::collections::HashMap;

use rhai::Dynamic;
use rig_core::effect::{Effect, StateChange};
use serde_json::Value;

use super::data::Data;
use super::object::{Object, is_copy, to_json};
use crate::error::ScriptError;
use crate::pointer::below;

/// The steps from `before` to `after`, in JSON Patch's terms.
pub(crate) fn changes(before: &Data, after: &Data) -> Result<Vec<Effect>, ScriptError> {
    let mut found = Vec::new();
    compare_touched("", Some(&before.0), Some(&after.0), &mut found)?;
    Ok(found)
}

/// Passes over all that the two still share, which is most of a large state.
fn compare_touched(
    path: &str,
    before: Option<&Dynamic>,
    after: Option<&Dynamic>,
    found: &mut Vec<Effect>,
) -> Result<(), ScriptError> {
    if let [Some(old), Some(new)] = [before, after].map(|value| value?.as_array_ref().ok()) {
        let shared = old.iter().zip(&*new).take_while(|(old, new)| is_copy(old, new)).count();
        let [old, new] =
            [old, new].map(|items| to_json(&Dynamic::from_array(items[shared..].to_vec())));
        if let (Value::Array(old), Value::Array(new)) = (old?, new?) {
            compare_lists(path, shared, &old, &new, found);
        }
        return Ok(());
    }
    let (Some(old), Some(new)) = (before.and_then(Object::of), after.and_then(Object::of)) else {
        let [before, after] = [before, after].map(|value| value.map(to_json).transpose());
        compare(path, before?.as_ref(), after?.as_ref(), found);
        return Ok(());
    };
    for key in old.keys().chain(new.keys().filter(|key| old.stored(key).is_none())) {
        if !old
            .stored(key)
            .zip(new.stored(key))
            .is_some_and(|(before, after)| is_copy(before, after))
        {
            let before = old.get(key);
            let after = new.get(key);
            compare_touched(&below(path, key), before.as_deref(), after.as_deref(), found)?;
        }
    }
    Ok(())
}

fn compare(path: &str, before: Option<&Value>, after: Option<&Value>, found: &mut Vec<Effect>) {
    let operation = match (before, after) {
        _ if before == after => return,
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                compare(&below(path, key), old.get(key), new.get(key), found);
            }
            return;
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            return compare_lists(path, 0, old, new, found);
        }
        (None, _) => StateChange::Add,
        (_, None) => StateChange::Remove,
        _ => StateChange::Replace,
    };
    let [before, after] = [before, after].map(|value| value.cloned().unwrap_or_default());
    found.push(Effect::StateChanged { path: path.into(), operation, before, after });
}

/// An item that only moves, since another came or went, has not changed. Both start at `index`.
fn compare_lists(
    path: &str,
    mut index: usize,
    mut old: &[Value],
    mut new: &[Value],
    found: &mut Vec<Effect>,
) {
    let in_old = Places::of(old);
    let in_new = Places::of(new);
    while !old.is_empty() || !new.is_empty() {
        let (before, after) = match (old.first(), new.first()) {
            (before, after) if before == after => (before, after),
            (Some(item), _)
                if old.len() > new.len()
                    && new.first().is_none_or(|next| in_old.is_among(next, old)) =>
            {
                (Some(item), None)
            }
            (_, Some(item))
                if new.len() > old.len()
                    && old.first().is_none_or(|next| in_new.is_among(next, new)) =>
            {
                (None, Some(item))
            }
            (Some(item), _) if has_moved_up(old, new, &in_new) => (Some(item), None),
            both => both,
        };
        compare(&format!("{path}/{index}"), before, after, found);
        old = &old[usize::from(before.is_some())..];
        new = &new[usize::from(after.is_some())..];
        index += usize::from(after.is_some());
    }
}

/// Whether the first item went and another came, as opposed to items changing where they are.
fn has_moved_up(old: &[Value], new: &[Value], in_new: &Places<'_>) -> bool {
    let ([gone, stayed @ ..], [first, .., _]) = (old, new) else { return false };
    if old.len() != new.len() || stayed[0] != *first || in_new.is_among(gone, new) {
        return false;
    }
    let differences = old.iter().zip(new).filter(|(old, new)| old != new).take(3).count();
    match gone {
        Value::Object(_) | Value::Array(_) => differences > 1,
        Value::String(_) => differences > 1 && new.starts_with(stayed),
        // These often equal a neighbour by chance, so moving must be the shorter story.
        _ => differences > 2 && new.starts_with(stayed),
    }
}

/// Where each item of a list stands last, so that looking for one does not take a pass over it.
struct Places<'l> {
    list: &'l [Value],
    last: OnceCell<HashMap<&'l Value, usize>>,
}

impl<'l> Places<'l> {
    fn of(list: &'l [Value]) -> Self {
        Self { list, last: OnceCell::new() }
    }

    /// `rest` is an end of the list.
    fn is_among(&self, item: &Value, rest: &[Value]) -> bool {
        let last = self.last.get_or_init(|| self.list.iter().zip(0..).collect());
        last.get(item).is_some_and(|last| last + rest.len() >= self.list.len())
    }
}
