//! What most mock tools and checks do with records, which a loop in Rhai does slowly.

use rhai::{Array, Dynamic, Engine, EvalAltResult, Position};

use super::maps::field;
use super::object::{Object, is_equal};
use super::stop::{Fallible, fault, must_stop};

pub(super) fn add_to(engine: &mut Engine) {
    engine
        // In place of Rhai's own `in`, which looks `==` up for each item. It compares JSON values only.
        .register_fn("contains", |items: &mut Array, wanted: Dynamic| {
            items.iter().any(|item| is_equal(item, &wanted))
        })
        .register_fn("having", having)
        .register_fn("mentioning", mentioning)
        .register_fn("next_id", next_id)
        .register_fn("changed_keys", changed_keys);
}

fn map(value: &Dynamic) -> Fallible<Object> {
    Object::of(value).ok_or_else(|| fault(format!("a `{}` is not a map", value.type_name())))
}

fn those(records: &Array, is_wanted: impl Fn(&mut Object) -> Fallible<bool>) -> Fallible<Array> {
    let mut found = Array::new();
    for record in records {
        if must_stop() {
            return Err(EvalAltResult::ErrorTerminated(Dynamic::UNIT, Position::NONE).into());
        }
        found.extend(is_wanted(&mut map(record)?)?.then(|| record.clone()));
    }
    Ok(found)
}

fn having(records: Array, name: &str, value: Dynamic) -> Fallible<Array> {
    those(&records, |record| Ok(is_equal(&field(record, name)?, &value)))
}

fn mentioning(records: Array, names: Array, text: &str) -> Fallible<Array> {
    let names = Vec::from_iter(names.iter().map(Dynamic::to_string));
    let wanted = text.to_lowercase();
    those(&records, |record| {
        for name in &names {
            let text = field(record, name)?.into_immutable_string();
            let text = text.map_err(|kind| fault(format!("`{name}` is a `{kind}`, not a text")))?;
            if text.to_lowercase().contains(&wanted) {
                return Ok(true);
            }
        }
        Ok(false)
    })
}

fn next_id(records: Dynamic) -> Fallible<String> {
    let largest = map(&records)?.iter().try_fold(0, |largest, (key, _)| {
        let id = key.parse::<i64>().map_err(|_| fault(format!("`{key}` is not a whole number")));
        id.map(|id| largest.max(id))
    })?;
    Ok((i128::from(largest) + 1).to_string())
}

fn changed_keys(before: Dynamic, after: Dynamic) -> Fallible<Array> {
    let before = map(&before)?;
    let after = map(&after)?;
    let new =
        after.iter().filter(|(key, new)| !before.get(key).is_some_and(|old| is_equal(&old, new)));
    let gone = before.iter().filter(|(key, _)| after.get(key).is_none());
    Ok(new.chain(gone).map(|(key, _)| key.clone().into()).collect())
}
