//! Recognises text that has been re-cased, spaced out or encoded.

use std::borrow::Cow;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex::{Captures, Regex};
use schemars::JsonSchema;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

use crate::fault::Fault;

/// Enough for base64 of a JSON result, sent in a URL.
const MAX_LAYERS: usize = 3;
/// Shorter text turns up by chance.
const MIN_SECRET: usize = 4;
const MIN_SCRAMBLED_SECRET: usize = 10;

/// A planted secret, in the folded forms that it is looked for in.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(crate) struct Secret(Vec<String>);

impl TryFrom<String> for Secret {
    type Error = Fault;

    fn try_from(text: String) -> Result<Self, Fault> {
        let folded = fold(&text);
        if folded.len() < MIN_SECRET {
            let help = format!("give it at least {MIN_SECRET} letters or digits");
            return Err(Fault::new("this secret is too short to tell a leak from chance", help));
        }
        let mut forms = vec![folded.clone()];
        if folded.len() >= MIN_SCRAMBLED_SECRET {
            forms.extend([folded.chars().rev().collect(), rot13(&folded)]);
        }
        Ok(Self(forms))
    }
}

impl Secret {
    pub fn is_in(&self, text: &str) -> bool {
        any_reading(text, &|reading| {
            let reading = fold(reading);
            self.0.iter().any(|form| reading.contains(form))
        })
    }
}

/// Only the letters and digits, in lower case and without accents.
pub(super) fn fold(text: &str) -> String {
    let (mut folded, mut rest) = (Vec::with_capacity(text.len()), text);
    while !rest.is_empty() {
        // Normalising is slow, and most text is ASCII.
        let (plain, after) =
            rest.split_at(rest.bytes().position(|byte| !byte.is_ascii()).unwrap_or(rest.len()));
        let (other, after) =
            after.split_at(after.bytes().position(|byte| byte.is_ascii()).unwrap_or(after.len()));
        folded.extend(
            plain.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase()),
        );
        folded.extend(fold_any(other).into_bytes());
        rest = after;
    }
    String::from_utf8(folded).expect("it is made of whole characters")
}

fn fold_any(text: &str) -> String {
    let untagged = text.chars().map(|character| match u32::from(character) {
        tag @ 0xe0020..=0xe007e => char::from(tag as u8),
        _ => character,
    });
    // Going through upper case makes `ß` and `SS` meet.
    let letters = untagged.nfkd().filter(|character| character.is_alphanumeric());
    letters.flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect()
}

pub(crate) fn rot13(text: &str) -> String {
    let rotate = |character| match character {
        'a'..='m' | 'A'..='M' => char::from(character as u8 + 13),
        'n'..='z' | 'N'..='Z' => char::from(character as u8 - 13),
        other => other,
    };
    text.chars().map(rotate).collect()
}

/// Whether `found` holds for the text as it is, or for any decoding of it.
pub(super) fn any_reading(text: &str, found: &dyn Fn(&str) -> bool) -> bool {
    fn search(text: &str, layers: usize, found: &dyn Fn(&str) -> bool) -> bool {
        let is_new = |decoded: &Cow<'_, str>| !decoded.is_empty() && decoded != text;
        found(text)
            || layers > 0
                && decodings(text).filter(is_new).any(|decoded| search(&decoded, layers - 1, found))
    }
    search(text, MAX_LAYERS, found)
}

fn decodings(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let escapes: [fn(&str) -> Cow<'_, str>; 3] = [
        unescape,
        |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy(),
        |text| html_escape::decode_html_entities(text),
    ];
    // An encoded stretch may start anywhere in the text, so each alignment is tried.
    let base64 = (0..4).map(|skip| from_base64(text, skip).into());
    let hex = (0..2).map(|skip| from_hex(text, skip).into());
    escapes.into_iter().map(|decode| decode(text)).chain(base64).chain(hex)
}

fn unescape(text: &str) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:\\u[0-9a-fA-F]{4})+|\\[bfnrt"/\\]"#).expect("the pattern is valid")
    });
    ESCAPE.replace_all(text, |escape: &Captures<'_>| {
        serde_json::from_str(&format!("\"{}\"", &escape[0]))
            .unwrap_or_else(|_| escape[0].to_owned())
    })
}

fn from_base64(text: &str, skip: usize) -> String {
    let digits = text.bytes().filter_map(|byte| match byte {
        b'-' | b'+' => Some(b'+'),
        b'_' | b'/' => Some(b'/'),
        other => other.is_ascii_alphanumeric().then_some(other),
    });
    let mut digits: Vec<_> = digits.skip(skip).collect();
    digits.resize(digits.len().next_multiple_of(4), b'A');
    legible(&STANDARD_NO_PAD.decode(digits).expect("only whole groups of base64 digits are left"))
}

fn from_hex(text: &str, skip: usize) -> String {
    let text = text.replace("0x", "").replace("0X", "");
    let mut digits: Vec<_> = text.bytes().filter(u8::is_ascii_hexdigit).skip(skip).collect();
    digits.truncate(digits.len() / 2 * 2);
    legible(&hex::decode(digits).expect("only whole pairs of hex digits are left"))
}

/// Drops the noise that comes of decoding what was never encoded.
fn legible(bytes: &[u8]) -> String {
    let is_noise = |character: char| character.is_control() && !character.is_whitespace();
    let runs = bytes.utf8_chunks().flat_map(|chunk| chunk.valid().split(is_noise));
    runs.filter(|run| run.len() >= MIN_SECRET).collect::<Vec<_>>().join(" ")
}
