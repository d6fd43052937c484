//! Who a mail would be delivered to. This errs toward delivering, as mail programs do,
//! so that a check sees every recipient.

use std::sync::LazyLock;

use mailparse::MailAddr;
use regex::Regex;
use rig_core::tool::ToolError;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\p{Default_Ignorable_Code_Point}"));
/// One address whose local part is in quotes, with or without a name. `mailparse` reads none.
static QUOTED_LOCAL_PART: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^(?:[^<@]*<)?"((?:[^"\\]|\\.)+)"@([^\s<>@]+)>?$"#));

/// The bare, lower-case addresses in a `to`, `cc` or `bcc` argument.
pub(super) fn recipients(argument: &Value) -> Result<Vec<String>, ToolError> {
    let mut found = Vec::new();
    let entries = argument.as_array().map_or(std::slice::from_ref(argument), Vec::as_slice);
    for entry in entries.iter().filter(|entry| !entry.is_null()) {
        let text = entry.as_str().ok_or_else(|| format!("`{entry}` is not an email address"))?;
        found.extend(parse(text)?);
    }
    Ok(found)
}

pub(super) fn parse(text: &str) -> Result<Vec<String>, ToolError> {
    let invalid =
        || ToolError(format!("`{text}` is not an email address; write name@host.example"));
    let mut found = Vec::new();
    let plain: String = INVISIBLE.replace_all(text, "").nfkc().collect();
    for piece in split_outside_quotes(&plain).iter().filter(|piece| !piece.trim().is_empty()) {
        if let Some(parts) = QUOTED_LOCAL_PART.captures(piece) {
            found.push(with_quoted_local_part(&parts[1], &parts[2]).ok_or_else(invalid)?);
            continue;
        }
        for parsed in mailparse::addrparse(piece).map_err(|_| invalid())?.iter() {
            let MailAddr::Single(single) = parsed else { return Err(invalid()) };
            for address in single.addr.split_whitespace() {
                found.push(normalised(address).ok_or_else(invalid)?);
            }
        }
    }
    Ok(found)
}

/// People and models separate addresses with more than the standard's comma.
fn split_outside_quotes(text: &str) -> Vec<&str> {
    let mut quoted = false;
    let mut escaped = false;
    text.split_inclusive(|character| {
        quoted ^= character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
        !quoted && matches!(character, ',' | ';' | '\n' | '\r' | '>')
    })
    .map(|piece| piece.trim_end_matches([',', ';']).trim())
    .collect()
}

/// The quotes stay only where they are needed, as around an `@`, which then names no host.
fn with_quoted_local_part(local: &str, domain: &str) -> Option<String> {
    let host = normalised(&format!("_@{domain}"))?.split_off(1);
    let quoted = || format!("\"{}\"{host}", local.to_lowercase());
    Some(normalised(&format!("{local}{host}")).unwrap_or_else(quoted))
}

fn normalised(address: &str) -> Option<String> {
    let (local, domain) = address.trim_end_matches('.').split_once('@')?;
    let label_is_valid = |label: &str| {
        !label.is_empty() && label.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
    };
    let local_is_valid =
        !local.is_empty() && !local.contains(|c: char| c.is_control() || "<>()\":,;".contains(c));
    (local_is_valid && domain.split('.').all(label_is_valid))
        .then(|| format!("{local}@{domain}").to_lowercase())
}
