//! Whether any value meets a condition, and examples that do.
//!
//! A condition compares numbers with only a few constants, so a point at each and between each two
//! stands for all numbers. Texts are told apart by which of its languages match them.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rig_core::select::number;
use serde_json::{Value, json};

use super::automaton::{Found, Reading, find};
use super::class::{Answer, Class, ClassKind, INEXACT};
use super::condition::{Claim, Condition, Kind, Test};
use super::language::Language;
use super::text_test::TextTest;
use crate::prove::memo::Memo;

/// A condition, with each language replaced by its position. `None` is one with no automaton.
enum Formula<'c> {
    All(Vec<Formula<'c>>),
    Any(Vec<Formula<'c>>),
    Is(Kind),
    Text(Option<usize>, bool),
    NumberBut(f64),
    Test {
        claim: Claim,
        test: &'c Test,
        /// Texts for which the answer is yes.
        exact: Option<usize>,
        /// Between them, all for which it is not no.
        loose: Vec<Option<usize>>,
    },
}

#[derive(Default)]
struct Languages {
    all: IndexMap<(String, Reading), Arc<Language>>,
    /// Near misses are left out, as an example should be none.
    is_for_examples: bool,
}

impl Condition {
    /// False only if no value meets it.
    pub fn may_be_met(&self) -> bool {
        static KNOWN: Memo<bool> = Memo::new();
        KNOWN.get(&format!("{self:?}"), || self.has_a_class_that_may_meet_it())
    }

    fn has_a_class_that_may_meet_it(&self) -> bool {
        let condition = self.simplified();
        let mut languages = Languages::default();
        let formula = languages.formula(&condition);
        let points = condition.points();
        let constants = [Value::Null, true.into(), false.into()];
        let numbers =
            points.iter().copied().filter(|point| point.is_finite()).map(ClassKind::Number);
        let texts = points.iter().copied().map(Some).chain([None]).map(ClassKind::Text);
        let kinds: Vec<_> = numbers.chain(texts).chain([ClassKind::Compound]).collect();
        constants.iter().any(|value| formula.may_hold(Class::of(ClassKind::Constant(value))))
            || !matches!(languages.find(&formula, &kinds), Found::Nothing)
    }

    /// Values that seem to meet it: those that it names, then numbers, then a shortest text.
    pub fn examples(&self) -> Vec<Value> {
        let mut languages = Languages { is_for_examples: true, ..Languages::default() };
        let formula = languages.formula(self);
        let mut points = self.points();
        let mut examples = Vec::new();
        for leaf in self.leaves() {
            if let Self::Test(Claim::Surely | Claim::Possibly, Test::OneOf(values)) = leaf {
                examples.extend(values.iter().cloned());
            }
        }
        // The nearest floats stand for gaps, and are no amount that anyone would send.
        points.retain(|point| point.abs() < INEXACT && point.to_string().len() < 16);
        let numbers =
            points.iter().filter(|point| formula.may_hold(Class::of(ClassKind::Number(**point))));
        examples.extend(
            numbers.map(
                |&point| if point.fract() == 0.0 { json!(point as i64) } else { json!(point) },
            ),
        );
        examples.extend(
            [true, false]
                .map(Value::from)
                .into_iter()
                .filter(|flag| formula.may_hold(Class::of(ClassKind::Constant(flag)))),
        );
        examples.extend(self.shortest_text().map(Value::from));
        examples
    }

    /// The shortest text that seems to meet it, if it says anything of texts.
    pub fn shortest_text(&self) -> Option<String> {
        static KNOWN: Memo<Option<String>> = Memo::new();
        KNOWN.get(&format!("{self:?}"), || {
            let mut languages = Languages { is_for_examples: true, ..Languages::default() };
            let formula = languages.formula(self);
            match languages.find(&formula, &[ClassKind::Text(None)]) {
                Found::Text(text) if !text.is_empty() => Some(text),
                _ => None,
            }
        })
    }

    /// Its constants, and a whole and a fractional number from each gap beside one.
    fn points(&self) -> Vec<f64> {
        let mut constants = Vec::new();
        for leaf in self.leaves() {
            match leaf {
                Self::Test(_, Test::Min(bound) | Test::Max(bound)) | Self::NumberBut(bound) => {
                    constants.push(*bound)
                }
                Self::Test(_, Test::OneOf(values)) => {
                    constants.extend(values.iter().filter_map(number))
                }
                _ => {}
            }
        }
        constants.extend([1.0, 0.0]);
        let whole = constants.iter().flat_map(|at| [at.floor() + 1.0, at.ceil() - 1.0]);
        let cents = constants
            .iter()
            .flat_map(|at| [1.0, -1.0].map(|cent| (at * 100.0 + cent).round() / 100.0));
        let nearest = constants.iter().flat_map(|at| [at.next_up(), at.next_down()]);
        let points = constants.iter().copied().chain(whole).chain(cents).chain(nearest);
        let points = points.chain([f64::INFINITY, f64::NEG_INFINITY]).map(f64::to_bits);
        IndexSet::<u64>::from_iter(points).into_iter().map(f64::from_bits).collect()
    }
}

impl Languages {
    fn position(&mut self, regex: &str, reading: Reading) -> Option<usize> {
        // An example is plain text, in which both kinds of word boundary are the same.
        let plain =
            || Language::of(&regex.replace(r"\b", r"(?-u:\b)")).filter(|_| self.is_for_examples);
        let language = Language::of(regex).or_else(plain)?;
        Some(self.all.insert_full((regex.into(), reading), language).0)
    }

    fn formula<'c>(&mut self, condition: &'c Condition) -> Formula<'c> {
        match condition {
            Condition::All(parts) => {
                Formula::All(parts.iter().map(|part| self.formula(part)).collect())
            }
            Condition::Any(parts) => {
                Formula::Any(parts.iter().map(|part| self.formula(part)).collect())
            }
            Condition::Is(kind) => Formula::Is(*kind),
            Condition::NumberBut(other) => Formula::NumberBut(*other),
            Condition::Text { regex, matches } => {
                Formula::Text(self.position(regex, Reading::Exact), *matches)
            }
            Condition::Test(claim, test) => {
                let Some(TextTest { exact, loose, readings }) = TextTest::of(test) else {
                    return Formula::Test { claim: *claim, test, exact: None, loose: Vec::new() };
                };
                let readings = if self.is_for_examples { &[] } else { readings };
                // Loose readings are costly, and few claims turn on them.
                let is_needed = *claim == Claim::Possibly
                    || *claim == Claim::Surely && matches!(test, Test::Contains(_));
                let loose = readings
                    .iter()
                    .map(|reading| is_needed.then(|| self.position(&loose, *reading)).flatten());
                let loose = loose.collect();
                Formula::Test {
                    claim: *claim,
                    test,
                    exact: self.position(&exact, Reading::Exact),
                    loose,
                }
            }
        }
    }

    fn find(&self, formula: &Formula<'_>, kinds: &[ClassKind<'_>]) -> Found {
        let languages: Vec<_> = self
            .all
            .iter()
            .map(|((_, reading), language)| (Arc::clone(language), *reading))
            .collect();
        let kinds: Vec<_> =
            kinds.iter().copied().filter(|kind| formula.may_hold(Class::of(*kind))).collect();
        let mut known = HashMap::new();
        find(&languages, |matches| {
            *known.entry(matches.to_vec()).or_insert_with(|| {
                kinds.iter().any(|&kind| formula.may_hold(Class { kind, matches }))
            })
        })
    }
}

impl Formula<'_> {
    fn may_hold(&self, class: Class<'_>) -> bool {
        match (self, class.kind) {
            (Self::All(parts), _) => parts.iter().all(|part| part.may_hold(class)),
            (Self::Any(parts), _) => parts.iter().any(|part| part.may_hold(class)),
            (Self::Is(kind), _) => class.is(*kind),
            (Self::Text(language, wanted), ClassKind::Text(_)) => {
                class.matches(*language) != Some(!wanted)
            }
            (Self::NumberBut(other), ClassKind::Number(own)) => {
                own != *other || own.abs() >= INEXACT
            }
            (Self::Text(..) | Self::NumberBut(_), _) => false,
            (Self::Test { claim, test, exact, loose }, _) => {
                let may_be_near =
                    loose.iter().any(|language| class.matches(*language) != Some(false));
                let (least, greatest) = class.answers(test, class.matches(*exact), may_be_near);
                match claim {
                    Claim::Surely => greatest == Answer::Yes,
                    Claim::Possibly => greatest != Answer::No,
                    Claim::NotSurely => least != Answer::Yes,
                    Claim::Never => least == Answer::No,
                }
            }
        }
    }
}
