//! Recognises text that has been re-cased, spaced out or scrambled.

use schemars::JsonSchema;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

use super::alphabet::Alphabet;
use super::readings::{MIN_LEGIBLE, any_reading};
use crate::fault::Fault;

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
        if folded.len() < MIN_LEGIBLE {
            let help = format!("give it at least {MIN_LEGIBLE} letters or digits");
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

static FOLDED: Alphabet = Alphabet::of(b"0123456789abcdefghijklmnopqrstuvwxyz")
    .with(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"abcdefghijklmnopqrstuvwxyz");

/// Only the letters and digits, in lower case and without accents.
pub(super) fn fold(text: &str) -> String {
    let (mut folded, mut rest) = (Vec::with_capacity(text.len()), text);
    while !rest.is_empty() {
        // Normalising is slow, and most text is ASCII.
        let (plain, after) =
            rest.split_at(encoding_rs::Encoding::ascii_valid_up_to(rest.as_bytes()));
        let (other, after) =
            after.split_at(after.bytes().position(|byte| byte.is_ascii()).unwrap_or(after.len()));
        FOLDED.translate(plain.as_bytes(), &mut folded);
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
