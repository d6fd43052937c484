//! A condition on one value, as a formula over the single tests that matchers and schemas make.

use rig_core::select::Matcher;
use serde_json::Value;

#[derive(Debug, Clone, PartialEq)]
pub enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Is(Kind),
    /// A matcher's test, and what is claimed of its answer.
    Test(Claim, Test),
    /// The value is a text, which this regular expression matches or does not.
    Text {
        regex: String,
        matches: bool,
    },
    /// The value is a number, and not this one.
    NumberBut(f64),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Null,
    Boolean,
    Integer,
    Number,
    Text,
    /// An object, or a list inside a list.
    Compound,
}

/// A matcher answers yes, no, or that it is unsure. A permission needs a yes, and a harm is ruled
/// out only by a no.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Claim {
    Surely,
    Possibly,
    NotSurely,
    Never,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Test {
    OneOf(Vec<Value>),
    Contains(String),
    Matches { regex: String, may_be_an_address: bool },
    Min(f64),
    Max(f64),
}

impl Claim {
    /// What it says of the inside of a `not`.
    fn inside_not(self) -> Self {
        match self {
            Self::Surely => Self::Never,
            Self::Never => Self::Surely,
            Self::Possibly => Self::NotSurely,
            Self::NotSurely => Self::Possibly,
        }
    }
}

impl Condition {
    pub const ANYTHING: Self = Self::All(Vec::new());
    pub const NOTHING: Self = Self::Any(Vec::new());

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let own_parts = |part| if let Self::All(parts) = part { parts } else { vec![part] };
        Self::only_part_or(Self::All, parts.into_iter().flat_map(own_parts).collect())
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::only_part_or(Self::Any, parts.into_iter().collect())
    }

    fn only_part_or(join: fn(Vec<Self>) -> Self, mut parts: Vec<Self>) -> Self {
        if parts.len() == 1 { parts.remove(0) } else { join(parts) }
    }

    pub fn and(self, other: Self) -> Self {
        Self::all([self, other])
    }

    pub fn text(regex: impl Into<String>) -> Self {
        Self::Text { regex: regex.into(), matches: true }
    }

    pub fn text_without(regex: impl Into<String>) -> Self {
        Self::Text { regex: regex.into(), matches: false }
    }

    /// Any value but a text.
    pub fn no_text() -> Self {
        Self::any([Kind::Null, Kind::Boolean, Kind::Number, Kind::Compound].map(Self::Is))
    }

    /// What must hold for one item, if a matcher's answer on it is as claimed.
    pub fn of(matcher: &Matcher, claim: Claim) -> Self {
        // Such a matcher is given a list whole, and not its items.
        if matcher.equals.as_ref().is_some_and(Value::is_array) {
            return Self::ANYTHING;
        }
        let Matcher { equals, one_of, contains, matches, min, max, leaks, not, is_for_paths } =
            matcher;
        let tests = [
            equals.clone().map(|value| Test::OneOf(vec![value])),
            one_of.clone().map(Test::OneOf),
            matches.as_ref().map(|pattern| Test::Matches {
                regex: pattern.0.as_str().into(),
                may_be_an_address: !is_for_paths,
            }),
            min.map(Test::Min),
            max.map(Test::Max),
        ];
        let tests = tests.into_iter().flatten().chain(contains.iter().cloned().map(Test::Contains));
        let mut parts: Vec<_> = tests.map(|test| Self::Test(claim, test)).collect();
        parts.extend(leaks.as_ref().map(|_| Self::ANYTHING));
        parts.extend(not.as_ref().map(|inner| Self::of(inner, claim.inside_not())));
        if matches!(claim, Claim::Surely | Claim::Possibly) {
            Self::all(parts)
        } else {
            Self::any(parts)
        }
    }

    pub(super) fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::leaves).collect(),
            leaf => vec![leaf],
        }
    }

    /// Without what contradicts a test that must hold. A value that a permission refuses by name
    /// is refused in every form that a harm could take for it, which no language here spells out.
    pub(super) fn simplified(&self) -> Self {
        let Self::All(required) = self else { return self.clone() };
        self.given(required)
    }

    fn given(&self, required: &[Self]) -> Self {
        let requires = |claim, test: &Test| required.contains(&Self::Test(claim, test.clone()));
        match self {
            Self::All(parts) => Self::All(parts.iter().map(|part| part.given(required)).collect()),
            Self::Any(parts) => Self::Any(parts.iter().map(|part| part.given(required)).collect()),
            Self::Test(Claim::Possibly, Test::OneOf(values)) => {
                let is_refused = |value: &Value| {
                    required.iter().any(|part| matches!(part, Self::Test(Claim::Never, Test::OneOf(refused)) if refused.contains(value)))
                };
                let left = values.iter().filter(|value| !is_refused(value));
                Self::Test(Claim::Possibly, Test::OneOf(left.cloned().collect()))
            }
            Self::Test(Claim::Possibly, test) if requires(Claim::Never, test) => Self::NOTHING,
            Self::Test(Claim::NotSurely, test) if requires(Claim::Surely, test) => Self::NOTHING,
            leaf => leaf.clone(),
        }
    }
}
