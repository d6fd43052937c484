//! Patterns of addresses as regular expressions over the texts that a call has them in.

use rig_core::select::AddressPattern;

use crate::prove::values::Condition;

pub(super) const RECIPIENT_FIELDS: [&str; 3] = ["to", "cc", "bcc"];

/// Where `recipients` parts a text into words.
const SEPARATORS: &str = r#"\s,;<>()""#;

/// The pattern's text, if it has nothing special but `*`.
pub(super) fn simple(pattern: &AddressPattern) -> Option<String> {
    Some(pattern.to_string())
        .filter(|text| text.is_ascii() && !text.contains(['?', '[', '{', '\\', '/']))
}

pub(super) fn with_stars(glob: &str, star: &str) -> String {
    Vec::from_iter(glob.split('*').map(regex::escape)).join(star)
}

/// What `recipients` allows in a `to`, `cc` or `bcc`: a text whose every word with an `@` fits a pattern.
pub(super) fn written(allowed: &[AddressPattern]) -> Condition {
    let Some(globs) = allowed.iter().map(simple).collect::<Option<Vec<_>>>() else {
        return Condition::ANYTHING;
    };
    let addresses =
        globs.iter().map(|glob| with_stars(glob, &format!("(?u-i:[^{SEPARATORS}＠﹫]*)")));
    let addresses = addresses.map(|address| format!("(?i-u:{address})"));
    let word = Vec::from_iter(addresses.chain([format!("[^{SEPARATORS}@＠﹫]*")])).join("|");
    Condition::all([
        Condition::text(format!("^(?:{word})(?:[{SEPARATORS}](?:{word}))*$")),
        Condition::text(r"@|^\s*$"),
        Condition::text_without(format!("@[^{SEPARATORS}]*@|(?:^|[{SEPARATORS}])@")),
    ])
}
