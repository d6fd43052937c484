//! The texts on which a matcher's test says yes, and those on which it may not say no.

use rig_core::select::{is_a_bare_address, plain, without_lookalikes};
use rig_core::trace::as_seen;

use super::automaton::Reading;
use super::class::is_scalar;
use super::condition::Test;
use super::language::any_of_texts;

/// What a test makes of texts, as regular expressions.
pub(super) struct TextTest {
    pub exact: String,
    pub loose: String,
    pub readings: &'static [Reading],
}

impl TextTest {
    pub fn of(test: &Test) -> Option<Self> {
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
                let exact = Vec::from_iter(texts.iter().map(|text| exactly(text))).join("|");
                Self {
                    exact: if texts.is_empty() { any_of_texts(&texts) } else { exact },
                    loose: any_of_texts(forms),
                    readings: readings(texts.iter().any(|text| is_a_bare_address(text))),
                }
            }
        })
    }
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
