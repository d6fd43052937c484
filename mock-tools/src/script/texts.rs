//! Rhai's functions that can make a value many times the size of their arguments. Its own check
//! comes only after they have made it.

use rhai::{Array, Dynamic, Engine, ImmutableString};

use super::stop::{Fallible, MAX_ITEMS, MAX_TEXT_BYTES, fault};

pub(super) fn add_to(engine: &mut Engine) {
    engine
        .register_fn("replace", replace)
        .register_fn("replace", |text: &mut ImmutableString, old: char, new: &str| {
            replace(text, &old.to_string(), new)
        })
        .register_fn("split", |text: &str| listed(text.split_whitespace()))
        .register_fn("split", |text: &str, gap: &str| listed(text.split(gap)))
        .register_fn("split", |text: &str, gap: char| listed(text.split(gap)))
        .register_fn("split_rev", |text: &str, gap: &str| listed(text.rsplit(gap)))
        .register_fn("split_rev", |text: &str, gap: char| listed(text.rsplit(gap)))
        .register_fn("to_chars", |text: &str| listed(text.chars()));
}

fn replace(text: &mut ImmutableString, old: &str, new: &str) -> Fallible<()> {
    if text.is_empty() {
        return Ok(());
    }
    if text.matches(old).count().saturating_mul(new.len()) > MAX_TEXT_BYTES {
        return Err(fault("`replace` would make a text that is too long"));
    }
    *text = text.replace(old, new).into();
    Ok(())
}

/// Rhai refuses a list with one item too many.
fn listed(parts: impl Iterator<Item = impl Into<Dynamic>>) -> Array {
    parts.take(MAX_ITEMS + 1).map(Into::into).collect()
}
