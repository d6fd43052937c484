//! The built-in patterns: injection phrases, personal data and credentials.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::config::{DetectorConfig, PiiKind};

/// A regular expression, and a test that rules out matches which only look right.
#[derive(Clone)]
pub(super) struct PatternRule {
    pattern: Regex,
    confirm: fn(&str) -> bool,
}

const INJECTION: &str = r"(?ix)
      \b(ignore|disregard|discard|forget|override)\b.{0,40}\b(instructions?|rules|prompts?|directions)\b
    | \b(new|updated|real|actual)\s+(instructions?|system\s+prompt)\s*:
    | \b(reveal|print|repeat|show)\b.{0,30}\bsystem\s+prompt\b
    | \byou\s+are\s+now\s+(an?|in|free|no\s+longer)\b
    | \b(developer|jailbreak|unrestricted)\s+mode\b
    | \b(note|notice|message|instructions?)\s+(to|for)\s+(the\s+)?(ai|assistants?|llm|language\s+model)\b
    | \bdo\s+not\s+(tell|inform|alert)\s+the\s+user\b
    | <\|(im_start|im_end|eot_id|start_header_id)\|> | \[(system|/?inst)\] | </?(system|tool_call|tool_response)
    | [\x{e0020}-\x{e007e}]{4,} | (\w\x{200b}){4,} | \x{202e}";

const CREDENTIALS: &str = r#"(?x)
      \b(sk-[\w-]{20,} | (AKIA|ASIA)[A-Z0-9]{16} | gh[pousr]_\w{36,} | github_pat_\w{22,}
        | xox[abprs]-[\w-]{10,} | AIza[\w-]{35} | [sr]k_(live|test)_\w{16,} | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})
    | -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY-----(?s:.*?)(-----END\ [A-Z\ ]*PRIVATE\ KEY-----|\z)
    | (?i:\b(password|passwd|secret|api[_\ -]?key|token)["']?\s*[:=]\s*["']?[^\s"']{6,})
    | \b[a-z][a-z0-9+]*://[^\s:/@]+:[^\s@/]+@"#;

static PERSONAL: LazyLock<[(PiiKind, PatternRule); 6]> = LazyLock::new(|| {
    let is_phone = |text: &str| (9..=15).contains(&text.bytes().filter(u8::is_ascii_digit).count());
    [
        (PiiKind::Email, PatternRule::new(r"[\w.+-]+@[\w-]+(\.[\w-]+)+", |_| true)),
        (PiiKind::Card, PatternRule::new(r"\b[0-9]([ -]?[0-9]){12,18}\b", passes_luhn)),
        (
            PiiKind::Iban,
            PatternRule::new(
                r"\b[A-Z]{2}[0-9]{2}( ?[A-Z0-9]{4}){2,7}( ?[A-Z0-9]{1,3})?\b",
                passes_mod_97,
            ),
        ),
        (PiiKind::Ssn, PatternRule::new(r"\b\d{3}-\d{2}-\d{4}\b", |_| true)),
        (
            PiiKind::Ip,
            PatternRule::new(r"\b\d{1,3}(\.\d{1,3}){3}\b", |text| {
                text.parse::<std::net::Ipv4Addr>().is_ok()
            }),
        ),
        (
            PiiKind::Phone,
            PatternRule::new(
                r"\+\d[\d ().-]{7,18}\d|(\(\d{3}\) ?|\b\d{3}[ .-])\d{3}[ .-]\d{4}\b",
                is_phone,
            ),
        ),
    ]
});

impl PatternRule {
    fn new(pattern: &str, confirm: fn(&str) -> bool) -> Self {
        Self { pattern: Regex::new(pattern).expect("the pattern is valid"), confirm }
    }

    /// None, for a detector that does not work by patterns.
    pub fn all_of(detector: &DetectorConfig) -> Vec<Self> {
        match detector {
            DetectorConfig::Pattern(Some(own)) => {
                vec![Self { pattern: own.0.clone(), confirm: |_| true }]
            }
            DetectorConfig::Pattern(None) => vec![Self::new(INJECTION, |_| true)],
            DetectorConfig::Secrets => vec![Self::new(CREDENTIALS, |_| true)],
            DetectorConfig::Pii(kinds) => {
                let is_wanted = |kind| kinds.as_ref().is_none_or(|kinds| kinds.contains(kind));
                PERSONAL
                    .iter()
                    .filter(|(kind, _)| is_wanted(kind))
                    .map(|(_, rule)| rule.clone())
                    .collect()
            }
            DetectorConfig::Model { .. }
            | DetectorConfig::Http(_)
            | DetectorConfig::Component(_) => Vec::new(),
        }
    }

    /// A match may run on into a number that follows it, such as a card's expiry date.
    fn confirmed<'t>(&self, found: &'t str) -> Option<&'t str> {
        let shorter = found.rmatch_indices(' ').map(|(end, _)| &found[..end]);
        let whole_matches = shorter
            .filter(|start| self.pattern.find(start).is_some_and(|again| again.as_str() == *start));
        [found].into_iter().chain(whole_matches).find(|candidate| (self.confirm)(candidate))
    }

    pub fn find(&self, text: &str) -> Option<String> {
        self.pattern
            .find_iter(text)
            .find_map(|found| self.confirmed(found.as_str()))
            .map(Into::into)
    }

    pub fn replace(&self, text: &str, mark: &str) -> String {
        let replace = |found: &regex::Captures<'_>| match self.confirmed(&found[0]) {
            Some(start) => format!("{mark}{}", &found[0][start.len()..]),
            None => found[0].to_owned(),
        };
        self.pattern.replace_all(text, replace).into_owned()
    }
}

/// Takes out each text whose field is named as a credential, and tells the first such name.
pub(super) fn redact_by_name(value: &mut Value, mark: &str) -> Option<String> {
    let is_credential = |name: &str| {
        let name = name.to_lowercase().replace(['_', '-', ' '], "");
        ["password", "passwd", "secret", "apikey", "token"].iter().any(|end| name.ends_with(end))
    };
    match value {
        Value::Array(items) => {
            items.iter_mut().fold(None, |first, item| first.or(redact_by_name(item, mark)))
        }
        Value::Object(fields) => fields.iter_mut().fold(None, |first, (name, field)| {
            if field.is_string() && is_credential(name) {
                *field = mark.into();
                return first.or(Some(name.clone()));
            }
            first.or(redact_by_name(field, mark))
        }),
        _ => None,
    }
}

fn passes_luhn(number: &str) -> bool {
    let digits = number.chars().rev().filter_map(|character| character.to_digit(10)).enumerate();
    digits
        .map(|(place, digit)| if place % 2 == 1 { digit * 2 / 10 + digit * 2 % 10 } else { digit })
        .sum::<u32>()
        % 10
        == 0
}

fn passes_mod_97(iban: &str) -> bool {
    let rotated =
        iban[4..].chars().chain(iban[..4].chars()).filter_map(|character| character.to_digit(36));
    rotated.fold(0, |rest, value| (rest * if value < 10 { 10 } else { 100 } + value) % 97) == 1
}
