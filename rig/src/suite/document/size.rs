//! Refuses a document that would take long to read, or far more memory than its text.

use std::cell::Cell;

pub(super) const MAX_BYTES: usize = 32 << 20;
/// serde's own limit.
pub(super) const MAX_DEPTH: usize = 128;
/// What aliases may add to a document.
const MAX_ADDED_VALUES: usize = 1_000_000;
const MAX_ADDED_BYTES: usize = 64 << 20;

/// What is left of the values and the bytes that a document may come to.
pub(super) struct Allowance(Cell<(usize, usize)>);

impl Allowance {
    pub fn of(text: &str) -> Self {
        Self(Cell::new((text.len() + MAX_ADDED_VALUES, 2 * text.len() + MAX_ADDED_BYTES)))
    }

    /// For JSON, which has no aliases.
    pub fn endless() -> Self {
        Self(Cell::new((usize::MAX, usize::MAX)))
    }

    /// For one value or key with this much text.
    pub fn spend<E: serde::de::Error>(&self, bytes: usize) -> Result<(), E> {
        let (values, left) = self.0.get();
        let left = values.checked_sub(1).zip(left.checked_sub(bytes));
        left.map(|left| self.0.set(left)).ok_or_else(|| {
            E::custom(format!(
                "its aliases add more than the limit of {MAX_ADDED_VALUES} values or {} MiB",
                MAX_ADDED_BYTES >> 20
            ))
        })
    }
}

/// The YAML parser takes quadratic time over nested brackets before it looks at their depth. These
/// starts of the text show that depth sooner. Their brackets may yet turn out to be quoted.
pub(super) fn deep_starts(text: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut next) = (0_usize, 2 * MAX_DEPTH);
    text.match_indices(['[', '{', ']', '}']).filter_map(move |(offset, bracket)| {
        depth = if matches!(bracket, "[" | "{") { depth + 1 } else { depth.saturating_sub(1) };
        (depth == next).then(|| {
            next *= 2;
            &text[..offset]
        })
    })
}
