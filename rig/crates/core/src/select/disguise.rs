//! Recognises text that has been re-cased, spaced out or scrambled.

use unicode_normalization::UnicodeNormalization;

use super::alphabet::Alphabet;

static FOLDED: Alphabet = Alphabet::of(b"0123456789abcdefghijklmnopqrstuvwxyz")
    .with(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"abcdefghijklmnopqrstuvwxyz");

/// Only the letters and digits, in lower case and without accents.
pub(super) fn fold(text: &str) -> String {
    let mut folded = Vec::with_capacity(text.len());
    let mut rest = text;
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

pub fn rot13(text: &str) -> String {
    shifted(text, 13)
}

/// With each letter moved along the alphabet.
pub(super) fn shifted(text: &str, by: u8) -> String {
    let shift = |letter: char, first: u8| char::from(first + (letter as u8 - first + by) % 26);
    let shift = |character| match character {
        'a'..='z' => shift(character, b'a'),
        'A'..='Z' => shift(character, b'A'),
        other => other,
    };
    text.chars().map(shift).collect()
}

/// Folded text, with one character for a letter and each digit that is written for it.
pub(super) fn without_leet(folded: &str) -> String {
    let letter = |character| match character {
        '0' => 'o',
        '1' | 'l' => 'i',
        '3' => 'e',
        '4' => 'a',
        '5' => 's',
        '7' => 't',
        other => other,
    };
    folded.chars().map(letter).collect()
}
