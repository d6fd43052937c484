//! Whether any value meets a condition, and examples that do.
//!
//! A condition compares numbers with only a few constants, so a point at each and between each two
//! stands for all numbers. Texts are told apart by which of its languages match them.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rig_core::select::{
    Matcher, Purpose, Secrets, is_a_bare_address, number, plain, without_lookalikes,
};
use rig_core::trace::as_seen;
use serde_json::{Value, json};

use super::automaton::{Found, Reading, find};
use super::condition::{Claim, Condition, Kind, Test};
use super::language::{Language, any_of_texts};

/// From here on, neighbouring whole numbers are the same float.
const INEXACT: f64 = 9e15;

/// All the values that a condition cannot tell apart.
#[derive(Clone, Copy)]
enum Class<'a> {
    Constant(&'a Value),
    Number(f64),
    Text {
        /// The number that it spells.
        number: Option<f64>,
        /// By language. `None` may be either.
        matches: &'a [Option<bool>],
    },
    Compound,
}

/// A matcher's answer for a permission.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Answer {
    No,
    Unsure,
    Yes,
}

/// The least and the greatest answer within a class.
type Answers = (Answer, Answer);
const ANY_ANSWER: Answers = (Answer::No, Answer::Yes);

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
        let condition = self.simplified();
        let mut languages = Languages::default();
        let formula = languages.formula(&condition);
        let points = condition.points();
        let constants = [Value::Null, true.into(), false.into()];
        let classes = constants.iter().map(Class::Constant).chain([Class::Compound]);
        let mut classes = classes
            .chain(points.iter().copied().filter(|point| point.is_finite()).map(Class::Number));
        classes.any(|class| formula.may_hold(class))
            || !matches!(languages.find(&formula, &points), Found::Nothing)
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
        let numbers = points.iter().filter(|point| formula.may_hold(Class::Number(**point)));
        examples.extend(
            numbers.map(
                |&point| if point.fract() == 0.0 { json!(point as i64) } else { json!(point) },
            ),
        );
        examples.extend(
            [true, false]
                .map(Value::from)
                .into_iter()
                .filter(|flag| formula.may_hold(Class::Constant(flag))),
        );
        examples.extend(self.shortest_text().map(Value::from));
        examples
    }

    /// The shortest text that seems to meet it, if it says anything of texts.
    pub fn shortest_text(&self) -> Option<String> {
        let mut languages = Languages { is_for_examples: true, ..Languages::default() };
        let formula = languages.formula(self);
        match languages.find(&formula, &[]) {
            Found::Text(text) if !text.is_empty() => Some(text),
            _ => None,
        }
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
        Some(self.all.insert_full((regex.into(), reading), Language::of(regex)?).0)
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

    fn find(&self, formula: &Formula<'_>, points: &[f64]) -> Found {
        let languages: Vec<_> = self
            .all
            .iter()
            .map(|((_, reading), language)| (Arc::clone(language), *reading))
            .collect();
        let numbers: Vec<_> = points.iter().copied().map(Some).chain([None]).collect();
        let mut known = HashMap::new();
        find(&languages, |matches| {
            *known.entry(matches.to_vec()).or_insert_with(|| {
                numbers.iter().any(|&number| formula.may_hold(Class::Text { number, matches }))
            })
        })
    }
}

/// What a test makes of texts, as regular expressions.
struct TextTest {
    exact: String,
    loose: String,
    readings: &'static [Reading],
}

impl TextTest {
    fn of(test: &Test) -> Option<Self> {
        let readings = |may_be_an_address| -> &[Reading] {
            if may_be_an_address { &[Reading::Loose, Reading::Address] } else { &[Reading::Loose] }
        };
        let squeezed = |text: &str| text.to_lowercase().split_whitespace().collect::<String>();
        Some(match test {
            Test::Min(_) | Test::Max(_) => return None,
            Test::Matches { regex, may_be_an_address } => Self {
                exact: regex.clone(),
                loose: regex.clone(),
                readings: readings(*may_be_an_address),
            },
            Test::Contains(part) => {
                // A character beyond ASCII could merge with the part's last letter.
                let exact = format!(r"^[[:ascii:]]*{}[[:ascii:]]*$", regex::escape(part));
                Self {
                    exact,
                    loose: regex::escape(&squeezed(&plain(part))),
                    readings: readings(false),
                }
            }
            Test::OneOf(values) => {
                let texts: Vec<_> =
                    values.iter().filter(|value| is_scalar(value)).map(as_seen).collect();
                let forms = texts
                    .iter()
                    .map(|text| plain(text))
                    .flat_map(|text| [squeezed(&text), squeezed(&without_lookalikes(&text))]);
                let exact = texts.iter().map(|text| exactly(text)).chain([any_of_texts([""; 0])]);
                Self {
                    exact: Vec::from_iter(exact).join("|"),
                    loose: any_of_texts(forms),
                    readings: readings(texts.iter().any(|text| is_a_bare_address(text))),
                }
            }
        })
    }
}

fn is_scalar(value: &Value) -> bool {
    matches!(value, Value::String(_) | Value::Number(_) | Value::Bool(_))
}

/// Matches the texts that are equal to this one.
fn exactly(text: &str) -> String {
    if !is_a_bare_address(text) {
        return any_of_texts([text]);
    }
    let in_any_case = |c: char| match c {
        'a'..='z' | 'A'..='Z' => format!("[{}{}]", c.to_ascii_lowercase(), c.to_ascii_uppercase()),
        other => regex::escape(&other.to_string()),
    };
    format!(r"^\s*{}\s*$", String::from_iter(text.chars().map(in_any_case)))
}

impl Formula<'_> {
    fn may_hold(&self, class: Class<'_>) -> bool {
        match (self, class) {
            (Self::All(parts), _) => parts.iter().all(|part| part.may_hold(class)),
            (Self::Any(parts), _) => parts.iter().any(|part| part.may_hold(class)),
            (Self::Is(kind), _) => class.is(*kind),
            (Self::Text(language, wanted), Class::Text { .. }) => {
                class.matches(*language) != Some(!wanted)
            }
            (Self::NumberBut(other), Class::Number(own)) => own != *other || own.abs() >= INEXACT,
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

impl Class<'_> {
    fn is(self, kind: Kind) -> bool {
        match (self, kind) {
            (Self::Constant(value), Kind::Null) => value.is_null(),
            (Self::Constant(value), Kind::Boolean) => value.is_boolean(),
            (Self::Number(number), Kind::Integer) => number.fract() == 0.0,
            (Self::Number(_), Kind::Number)
            | (Self::Text { .. }, Kind::Text)
            | (Self::Compound, Kind::Compound) => true,
            _ => false,
        }
    }

    fn matches(self, language: Option<usize>) -> Option<bool> {
        let Self::Text { matches, .. } = self else { return None };
        matches[language?]
    }

    fn answers(self, test: &Test, is_exact: Option<bool>, may_be_near: bool) -> Answers {
        let known =
            |holds: bool| if holds { (Answer::Yes, Answer::Yes) } else { (Answer::No, Answer::No) };
        let own = match self {
            Self::Constant(value) => return constant_answers(test, value),
            Self::Number(number) => Some(number),
            Self::Text { number, .. } => number,
            Self::Compound => None,
        };
        let of_text = match is_exact {
            Some(true) => known(true),
            None => ANY_ANSWER,
            Some(false) => (Answer::No, if may_be_near { Answer::Unsure } else { Answer::No }),
        };
        match (test, self) {
            (Test::Min(bound), _) => {
                own.map_or((Answer::Unsure, Answer::Unsure), |own| known(own >= *bound))
            }
            (Test::Max(bound), _) => {
                own.map_or((Answer::Unsure, Answer::Unsure), |own| known(own <= *bound))
            }
            (Test::Contains(_), _) if of_text.1 == Answer::Unsure => ANY_ANSWER,
            (Test::Contains(_) | Test::Matches { .. }, _) => of_text,
            (Test::OneOf(values), Self::Compound)
                if values.iter().any(|value| value.is_array() || value.is_object()) =>
            {
                ANY_ANSWER
            }
            (Test::OneOf(_), Self::Compound) => known(false),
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
