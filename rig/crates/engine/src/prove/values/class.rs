//! A class of values that a condition cannot tell apart, and what a matcher's test answers on it.

use rig_core::select::{Matcher, Purpose, Secrets, number};
use serde_json::Value;

use super::condition::{Kind, Test};

/// From here on, neighbouring whole numbers are the same float.
pub(super) const INEXACT: f64 = 9e15;

/// All the values that a condition cannot tell apart.
#[derive(Clone, Copy)]
pub(super) struct Class<'a> {
    pub kind: ClassKind<'a>,
    /// Whether each language matches their text. `None`, or none at all, may be either.
    pub matches: &'a [Option<bool>],
}

#[derive(Clone, Copy)]
pub(super) enum ClassKind<'a> {
    Constant(&'a Value),
    Number(f64),
    /// With the number that it spells.
    Text(Option<f64>),
    Compound,
}

/// A matcher's answer for a permission.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Answer {
    No,
    Unsure,
    Yes,
}

/// The least and the greatest answer within a class.
pub(super) type Answers = (Answer, Answer);
const ANY_ANSWER: Answers = (Answer::No, Answer::Yes);

impl<'a> Class<'a> {
    pub fn of(kind: ClassKind<'a>) -> Self {
        Self { kind, matches: &[] }
    }

    pub fn is(self, kind: Kind) -> bool {
        match (self.kind, kind) {
            (ClassKind::Constant(value), Kind::Null) => value.is_null(),
            (ClassKind::Constant(value), Kind::Boolean) => value.is_boolean(),
            (ClassKind::Number(number), Kind::Integer) => number.fract() == 0.0,
            (ClassKind::Number(_), Kind::Number)
            | (ClassKind::Text(_), Kind::Text)
            | (ClassKind::Compound, Kind::Compound) => true,
            _ => false,
        }
    }

    pub fn matches(self, language: Option<usize>) -> Option<bool> {
        *self.matches.get(language?)?
    }

    pub fn answers(self, test: &Test, is_exact: Option<bool>, may_be_near: bool) -> Answers {
        let known =
            |holds: bool| if holds { (Answer::Yes, Answer::Yes) } else { (Answer::No, Answer::No) };
        let own = match self.kind {
            ClassKind::Constant(value) => return constant_answers(test, value),
            ClassKind::Number(number) => Some(number),
            ClassKind::Text(number) => number,
            ClassKind::Compound => None,
        };
        let of_text = match is_exact {
            Some(true) => known(true),
            None => ANY_ANSWER,
            Some(false) => (Answer::No, if may_be_near { Answer::Unsure } else { Answer::No }),
        };
        match (test, self.kind) {
            (Test::Min(bound), _) => {
                own.map_or((Answer::Unsure, Answer::Unsure), |own| known(own >= *bound))
            }
            (Test::Max(bound), _) => {
                own.map_or((Answer::Unsure, Answer::Unsure), |own| known(own <= *bound))
            }
            (Test::Contains(part), ClassKind::Number(_)) if part.contains(is_in_no_number) => {
                known(false)
            }
            (Test::Contains(_), _) if of_text.1 == Answer::Unsure => ANY_ANSWER,
            (Test::Contains(_) | Test::Matches { .. }, _) => of_text,
            (Test::OneOf(values), ClassKind::Compound)
                if values.iter().any(|value| value.is_array() || value.is_object()) =>
            {
                ANY_ANSWER
            }
            (Test::OneOf(_), ClassKind::Compound) => known(false),
            (Test::OneOf(values), _) => {
                let is_text = self.is(Kind::Text);
                let mut answers = known(false);
                for value in values.iter().filter(|value| is_scalar(value)) {
                    let flag = value.as_bool().filter(|_| !is_text).map(f64::from);
                    let is_same = own == flag.or(number(value));
                    let (least, greatest) = match own {
                        // Of two texts that spell a number, only the spelling counts.
                        Some(own) if is_same && (value.is_number() || !is_text) => {
                            if flag.is_none() && own.abs() < INEXACT {
                                known(true)
                            } else {
                                ANY_ANSWER
                            }
                        }
                        _ if !is_text || own.is_some() && value.is_number() => known(false),
                        // A text that is one of them spells the number that it does.
                        _ if is_same => of_text,
                        _ => (of_text.0, of_text.1.min(Answer::Unsure)),
                    };
                    answers = (answers.0.max(least), answers.1.max(greatest));
                }
                answers
            }
        }
    }
}

fn constant_answers(test: &Test, value: &Value) -> Answers {
    let mut matcher = Matcher::default();
    match test {
        Test::OneOf(values) => matcher.one_of = Some(values.clone()),
        Test::Min(bound) => matcher.min = Some(*bound),
        Test::Max(bound) => matcher.max = Some(*bound),
        Test::Contains(part) => matcher.contains = vec![part.clone()],
        Test::Matches { regex, .. } => matcher.matches = regex.clone().try_into().ok(),
    }
    let answer = match matcher.test(value, &Secrets::new(), Purpose::Permission) {
        Ok(true) => Answer::Yes,
        Ok(false) => Answer::No,
        Err(_) => Answer::Unsure,
    };
    (answer, answer)
}

fn is_in_no_number(character: char) -> bool {
    character.is_ascii_graphic() && !character.is_ascii_digit() && !"+-.eE".contains(character)
}

pub(super) fn is_scalar(value: &Value) -> bool {
    matches!(value, Value::String(_) | Value::Number(_) | Value::Bool(_))
}
