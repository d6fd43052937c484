//! Text that is spelled out a character at a time.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

const CHARACTERS: &str = "abcdefghijklmnopqrstuvwxyz0123456789";
const MORSE: &str = ".- -... -.-. -.. . ..-. --. .... .. .--- -.- .-.. -- -. --- .--. --.- .-. ... - ..- ...- .-- \
                     -..- -.-- --.. ----- .---- ..--- ...-- ....- ..... -.... --... ---.. ----.";
const NATO: &str = "alfa bravo charlie delta echo foxtrot golf hotel india juliett kilo lima mike november oscar \
                    papa quebec romeo sierra tango uniform victor whiskey xray yankee zulu \
                    zero one two three four five six seven eight nine";

fn spelled<'w>(words: impl Iterator<Item = &'w str>, alphabet: &str) -> String {
    let character = |word: &str| {
        let mut known = alphabet.split(' ').zip(CHARACTERS.chars());
        known.find(|(spelling, _)| *spelling == word).map(|(_, character)| character)
    };
    let mut text = String::new();
    for word in words {
        match character(word) {
            Some(character) => text.push(character),
            None if word.bytes().all(|byte| byte.is_ascii_digit()) => text += word,
            None => {}
        }
    }
    text
}

pub(super) fn from_morse(text: &str) -> String {
    if !text.contains(" .") {
        return String::new();
    }
    spelled(text.split([' ', '/', '\n']).filter(|word| word.starts_with(['.', '-'])), MORSE)
}

pub(super) fn from_nato(text: &str) -> String {
    let lower = text.to_lowercase().replace("alpha", "alfa").replace("x-ray", "xray");
    let lower = lower.replace("juliett", "juliet").replace("juliet", "juliett");
    let letters = spelled(lower.split(|c: char| !c.is_alphanumeric()), NATO);
    // Numbers alone are no spelling, and would run together by chance.
    if letters.contains(char::is_alphabetic) { letters } else { String::new() }
}

/// A list's numbers would stand between its items.
pub(super) fn without_numbering(text: &str) -> Cow<'_, str> {
    static NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^\s*\d{1,3}[.):] ").expect("the pattern is valid"));
    NUMBER.replace_all(text, "")
}
