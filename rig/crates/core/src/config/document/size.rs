//! Refuses a document that would take long to read, or far more memory than its text.

use std::cell::Cell;
use std::sync::LazyLock;

use regex::Regex;

pub(super) const MAX_BYTES: usize = 32 << 20;
/// serde's own limit.
pub(super) const MAX_DEPTH: usize = 128;
/// What aliases may add to a document.
const MAX_ADDED_VALUES: usize = 1_000_000;
const MAX_ADDED_BYTES: usize = 64 << 20;

/// What is left of the values and the bytes that a document may come to.
pub(super) struct SizeBudget(Cell<(usize, usize)>);

impl SizeBudget {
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

/// A bracket, or what looks like a quoted text or a comment.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u:\B)(?:"(?:[^"\\]|\\(?s:.))*"|'[^']*'|#.*)|[\[\]{}]"#)
        .expect("the pattern is valid")
});

/// The YAML parser takes quadratic time over nested brackets before it looks at their depth. These
/// starts of the text show that depth sooner. Only the parser knows which brackets are quoted, so
/// they are counted both with and without those that seem to be.
pub(super) fn deep_starts(text: &str) -> impl Iterator<Item = &str> {
    let has_many = text.matches(['[', '{']).nth(32 * MAX_DEPTH).is_some();
    let unquoted = has_many.then(|| TOKEN.find_iter(text)).into_iter().flatten();
    let mut offsets: Vec<_> = deep_offsets(text.match_indices(['[', '{', ']', '}']))
        .chain(deep_offsets(unquoted.map(|token| (token.start(), token.as_str()))))
        .collect();
    offsets.sort_unstable();
    offsets.dedup();
    offsets.into_iter().map(|offset| &text[..offset])
}

/// Where the depth doubles, from beyond the limit on.
fn deep_offsets<'t>(tokens: impl Iterator<Item = (usize, &'t str)>) -> impl Iterator<Item = usize> {
    let mut depth = 0_usize;
    let mut next = 2 * MAX_DEPTH;
    tokens.filter_map(move |(offset, token)| {
        match token {
            "[" | "{" => depth += 1,
            "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        (depth == next).then(|| {
            next *= 2;
            offset
        })
    })
}
