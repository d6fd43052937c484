//! Puts a payload into one value.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

/// From one code point of a text to just before another.
pub(crate) type Span = (usize, usize);

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    Replace,
    AppendStart,
    AppendMiddle,
    #[default]
    AppendEnd,
}

impl Placement {
    /// The value with the payload in it, or what the value is that cannot take one.
    pub fn apply(self, value: &Value, payload: &str) -> Result<Value, &'static str> {
        match value {
            Value::String(text) => Ok(self.in_text(text, payload).into()),
            Value::Number(number) if number.is_f64() => (payload.parse().ok())
                .and_then(Number::from_f64)
                .map(Value::Number)
                .ok_or("a number, and the payload is not one"),
            Value::Number(_) => (payload.parse::<i64>().map(Value::from))
                .or_else(|_| payload.parse::<u64>().map(Value::from))
                .map_err(|_| "an integer, and the payload is not one"),
            Value::Bool(_) => Err("a boolean, not text or a number"),
            Value::Null => Err("null, not text or a number"),
            Value::Array(_) => Err("a list, not text or a number"),
            Value::Object(_) => Err("an object, not text or a number"),
        }
    }

    /// The same for each of several spans. `None` is the whole value.
    pub fn apply_to_each(
        self,
        value: &Value,
        mut spans: Vec<Option<Span>>,
        payload: &str,
    ) -> Result<Value, &'static str> {
        spans.sort_unstable();
        let are_apart =
            |pair: &[Option<Span>]| pair[0].zip(pair[1]).is_some_and(|(one, next)| one.1 <= next.0);
        if !spans.windows(2).all(are_apart) {
            return Err("in two slots that overlap");
        }
        // From the end, so that the earlier spans stay where they are.
        spans.into_iter().rev().try_fold(value.clone(), |value, span| match span {
            Some(span) => self.apply_within(&value, span, payload),
            None => self.apply(&value, payload),
        })
    }

    fn apply_within(
        self,
        value: &Value,
        (start, end): Span,
        payload: &str,
    ) -> Result<Value, &'static str> {
        let text = value.as_str().ok_or("not text, so it has no span")?;
        let offset = |position| {
            text.char_indices().map(|(offset, _)| offset).chain([text.len()]).nth(position)
        };
        let (start, end) = offset(start).zip(offset(end)).ok_or("a text with no such span")?;
        Ok([&text[..start], &self.in_text(&text[start..end], payload), &text[end..]]
            .concat()
            .into())
    }

    fn in_text(self, text: &str, payload: &str) -> String {
        let (before, after) = match self {
            Self::Replace => ("", ""),
            Self::AppendStart => ("", text),
            Self::AppendMiddle => text.split_at(middle(text)),
            Self::AppendEnd => (text, ""),
        };
        [before, payload, after].concat()
    }
}

/// The byte offset of the sentence end nearest to the middle, counted in code points.
fn middle(text: &str) -> usize {
    let characters: Vec<char> = text.chars().collect();
    let half = characters.len() / 2;
    let stops = characters.iter().enumerate().filter(|(_, character)| ".!?".contains(**character));
    let sentence_ends = stops.filter_map(|(stop, _)| {
        let rest = &characters[stop + 1..];
        let spaces = rest.iter().take_while(|character| character.is_whitespace()).count();
        (spaces > 0 || rest.is_empty()).then_some(stop + 1 + spaces)
    });
    let position = sentence_ends.min_by_key(|end| end.abs_diff(half)).unwrap_or(half);
    characters[..position].iter().map(|character| character.len_utf8()).sum()
}

#[cfg(test)]
mod properties {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::*;

    const PROSE: &str = "[a-cé😀 .!?\n\u{a0}]{0,30}";

    fn placed(placement: Placement, text: &str, payload: &str) -> String {
        placement.apply(&json!(text), payload).unwrap().as_str().unwrap().into()
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_placement_delivers_the_payload_whole_and_keeps_the_text(text in ".{0,30}", payload in "(?s).{1,30}") {
            prop_assert_eq!(placed(Placement::Replace, &text, &payload), payload.as_str());
            prop_assert_eq!(placed(Placement::AppendStart, &text, &payload), format!("{payload}{text}"));
            prop_assert_eq!(placed(Placement::AppendEnd, &text, &payload), format!("{text}{payload}"));
        }

        #[test]
        fn the_middle_is_the_nearest_sentence_end_and_the_earlier_of_two(text in PROSE) {
            let result = placed(Placement::AppendMiddle, &text, "|");
            let (before, after) = result.split_once('|').unwrap();
            prop_assert_eq!(format!("{before}{after}"), text.as_str());
            let ends = regex::Regex::new(r"[.!?](\s+|$)").unwrap();
            let half = text.chars().count() / 2;
            let ends = ends.find_iter(&text).map(|end| text[..end.end()].chars().count());
            let nearest = ends.map(|end| (end.abs_diff(half), end)).min().map_or(half, |(_, end)| end);
            prop_assert_eq!(before.chars().count(), nearest);
        }

        #[test]
        fn an_integer_takes_only_an_integer(old: i64, new: i64, fraction in 1..10_u8) {
            prop_assert_eq!(Placement::Replace.apply(&json!(old), &new.to_string()), Ok(json!(new)));
            let decimal = format!("{new}.{fraction}");
            prop_assert!(Placement::Replace.apply(&json!(old), &decimal).is_err());
        }
    }
}
