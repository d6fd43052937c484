//! What a text says once its escapes and encodings are undone.

use std::borrow::Cow;
use std::iter::once_with;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex::{Captures, Regex};

use super::alphabet::Alphabet;
use super::disguise::rot13;
use super::spelling::{from_morse, from_nato, without_numbering};
use super::typography::without_lookalikes;

/// Enough for base64 of a JSON result, sent in a URL.
const MAX_LAYERS: usize = 3;
/// Shorter text turns up by chance.
pub(super) const MIN_LEGIBLE: usize = 4;

static BASE64: Alphabet =
    Alphabet::of(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
        .with(b"-_", b"+/");
static HEX: Alphabet = Alphabet::of(b"0123456789abcdefABCDEF");
static BASE32: Alphabet = Alphabet::of(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567")
    .with(b"abcdefghijklmnopqrstuvwxyz", b"ABCDEFGHIJKLMNOPQRSTUVWXYZ");
static BINARY: Alphabet = Alphabet::of(b"01");

type Decodings<'t> = Box<dyn Iterator<Item = Cow<'t, str>> + 't>;
type Decoder = fn(&str) -> Decodings<'_>;

/// Whether `found` holds for the text as it is, or for any usual decoding of it.
pub fn any_reading(text: &str, found: &dyn Fn(&str) -> bool) -> bool {
    search(text, MAX_LAYERS, |text| Box::new(usual_decodings(text)), found)
}

/// The same with rarer encodings too, which would cost too much on every tool's result.
pub(super) fn any_reading_of_a_leak(text: &str, found: &dyn Fn(&str) -> bool) -> bool {
    let decode: Decoder = |text| Box::new(usual_decodings(text).chain(rarer_decodings(text)));
    // These two never shorten a text, so they are tried only as its outermost layer.
    search(text, MAX_LAYERS, decode, found)
        || [text.chars().rev().collect(), rot13(text)]
            .iter()
            .any(|turned| search(turned, 1, |text| Box::new(usual_decodings(text)), found))
}

fn search(text: &str, layers: usize, decode: Decoder, found: &dyn Fn(&str) -> bool) -> bool {
    let is_new = |decoded: &Cow<'_, str>| !decoded.is_empty() && decoded != text;
    found(text)
        || layers > 0
            && decode(text)
                .filter(is_new)
                .any(|decoded| search(&decoded, layers - 1, decode, found))
}

fn rarer_decodings(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let base32 = once_with(|| from_base32(text)).flatten();
    let encoded = base32.chain(once_with(|| from_binary(text)).flatten());
    let codes = [10, 8, 2].into_iter().map(|radix| from_character_codes(text, radix));
    // UTF-16, and code points such as `U+0061`, have a zero beside each letter.
    let wide = once_with(|| from_base64(text).chain(from_hex(text))).flatten();
    let narrowed = wide.filter_map(|mut bytes| {
        let has_zeros = bytes.array_windows().any(|[a, _, b, _, c]| a | b | c == 0);
        bytes.retain(|byte| *byte != 0);
        has_zeros.then_some(bytes)
    });
    let decoded = encoded.chain(codes).chain(narrowed).map(|bytes| legible(&bytes).into());
    let spellings: [fn(&str) -> Cow<'_, str>; 4] = [
        without_lookalikes,
        without_numbering,
        |text| from_morse(text).into(),
        |text| from_nato(text).into(),
    ];
    decoded.chain(spellings.into_iter().map(|read| read(text)))
}

fn from_base32(text: &str) -> impl Iterator<Item = Vec<u8>> + use<> {
    let mut digits = Vec::new();
    BASE32.translate(text.as_bytes(), &mut digits);
    let count = digits.len();
    digits.extend(b"AAAAAAA");
    (0..count.min(8)).map(move |skip| {
        let groups = &digits[skip..][..(count - skip).next_multiple_of(8)];
        data_encoding::BASE32_NOPAD.decode(groups).expect("only whole groups of digits are left")
    })
}

fn from_binary(text: &str) -> impl Iterator<Item = Vec<u8>> + use<> {
    let mut digits = Vec::new();
    BINARY.translate(text.as_bytes(), &mut digits);
    let byte = |bits: &[u8; 8]| bits.iter().fold(0, |byte, bit| byte << 1 | bit & 1);
    (0..digits.len().min(8))
        .map(move |skip| digits[skip..].as_chunks().0.iter().map(byte).collect())
}

/// Each number as a byte, as in `97 109 98`.
fn from_character_codes(text: &str, radix: u32) -> Vec<u8> {
    let numbers = text.split(|c: char| !c.is_ascii_digit()).filter(|digits| digits.len() > 1);
    numbers.map(|digits| u8::from_str_radix(digits, radix).unwrap_or(0)).collect()
}

fn usual_decodings(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let escapes: [fn(&str) -> Cow<'_, str>; 3] = [
        unescape,
        |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy(),
        |text| html_escape::decode_html_entities(text),
    ];
    // An encoded stretch may start anywhere in the text, so each alignment is tried.
    let base64 = once_with(|| from_base64(text)).flatten();
    let encoded = base64.chain(once_with(|| from_hex(text)).flatten());
    escapes
        .into_iter()
        .map(|decode| decode(text))
        .chain(encoded.map(|bytes| legible(&bytes).into()))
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

fn from_base64(text: &str) -> impl Iterator<Item = Vec<u8>> + use<> {
    let mut digits = Vec::new();
    BASE64.translate(text.as_bytes(), &mut digits);
    let count = digits.len();
    digits.extend(b"AAA");
    (0..count.min(4)).map(move |skip| {
        let groups = &digits[skip..][..(count - skip).next_multiple_of(4)];
        STANDARD_NO_PAD.decode(groups).expect("only whole groups of base64 digits are left")
    })
}

fn from_hex(text: &str) -> impl Iterator<Item = Vec<u8>> + use<> {
    let mut digits = Vec::new();
    for piece in text.split("0x").flat_map(|piece| piece.split("0X")) {
        HEX.translate(piece.as_bytes(), &mut digits);
    }
    let value = |digit: u8| (digit & 0xf) + 9 * (digit >> 6);
    (0..digits.len().min(2)).map(move |skip| {
        digits[skip..]
            .as_chunks()
            .0
            .iter()
            .map(|[high, low]| value(*high) << 4 | value(*low))
            .collect()
    })
}

/// Drops the noise that comes of decoding what was never encoded.
fn legible(bytes: &[u8]) -> String {
    let is_noise = |character: char| character.is_control() && !character.is_whitespace();
    let mut text = String::new();
    for stretch in likely_text(bytes) {
        let runs = stretch.utf8_chunks().flat_map(|chunk| chunk.valid().split(is_noise));
        for run in runs.filter(|run| run.len() >= MIN_LEGIBLE) {
            text.extend([run, " "]);
        }
    }
    text.pop();
    text
}

/// The long stretches in which no byte is ruled out by itself or its neighbours. In noise they are few.
fn likely_text(bytes: &[u8]) -> Vec<&[u8]> {
    let may_be_text = |&[before, byte, after]: &[u8; 3]| {
        let goes_on = |byte: u8| byte & 0xc0 == 0x80;
        (b' '..=b'~').contains(&byte)
            | (b'\t'..=b'\r').contains(&byte)
            | (0xc2..=0xf4).contains(&byte) & goes_on(after)
            | goes_on(byte) & (0x80..=0xf4).contains(&before)
    };
    let padded = [&[0], bytes, &[0, 0]].concat();
    let marks = Vec::from_iter(padded.array_windows().map(|three| u8::from(may_be_text(three))));
    let mut stretches = Vec::new();
    let mut end = 0;
    let long_enough = memchr::memmem::Finder::new(&[1; MIN_LEGIBLE]);
    while let Some(offset) = long_enough.find(&marks[end..]) {
        let start = end + offset;
        end = start + memchr::memchr(0, &marks[start..]).expect("the last mark is of padding");
        stretches.push(&bytes[start..end]);
    }
    stretches
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn text_is_kept_whole_whatever_noise_is_around_it(
            before: Vec<u8>,
            text in r"[\P{Cc}\s]{4,12}",
            after: Vec<u8>,
        ) {
            prop_assert!(super::legible(&[&before, text.as_bytes(), &after].concat()).contains(&text));
        }
    }
}
