//! Fills the `{{COLUMN}}` slots of a task or a goal from a row.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use rig_core::config::{ConfigError, Under};
use rig_core::effect::Row;
use rig_core::trace::as_seen;
use serde_json::Value;

/// A column in any letter case. An empty cell is no value.
pub(super) fn cell<'r>(row: &'r Row, column: &str) -> Option<&'r Value> {
    let found = row.iter().find(|(name, _)| name.eq_ignore_ascii_case(column));
    found
        .map(|(_, value)| value)
        .filter(|value| !value.is_null() && !as_seen(value).trim().is_empty())
}

/// These are filled while a script plays.
fn is_for_a_script(slot: &str) -> bool {
    slot == "last"
        || slot.strip_prefix("result ").is_some_and(|number| number.trim().parse::<u8>().is_ok())
}

/// `owner` names what is filled, for errors.
pub(super) fn fill(value: &mut Value, row: &Row, owner: &str) -> Result<(), ConfigError> {
    static SLOT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{\{ *([\w -]+?) *\}\}").expect("the pattern is valid"));
    match value {
        Value::Array(items) => items
            .iter_mut()
            .enumerate()
            .try_for_each(|(index, item)| fill(item, row, owner).under(index)),
        Value::Object(fields) => {
            for (key, field) in fields.iter_mut() {
                fill(field, row, owner).under(key)?;
            }
            Ok(())
        }
        Value::String(text) => {
            // An empty `contains` would pass every answer.
            if let Some(slot) = SLOT
                .captures_iter(text)
                .find(|slot| !is_for_a_script(&slot[1]) && cell(row, &slot[1]).is_none())
            {
                let unknown = ConfigError::unknown("column", &slot[1], row.keys());
                return Err(ConfigError {
                    message: format!("{owner} has nothing in a column `{}`", &slot[1]),
                    ..unknown
                });
            }
            let filled = |slot: &Captures<'_>| {
                cell(row, &slot[1])
                    .filter(|_| !is_for_a_script(&slot[1]))
                    .map_or_else(|| slot[0].into(), as_seen)
            };
            *text = SLOT.replace_all(text, filled).into_owned();
            Ok(())
        }
        _ => Ok(()),
    }
}
