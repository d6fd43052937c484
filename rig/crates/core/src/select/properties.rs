//! Laws of recognising disguised text, which hold for any input.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::fingerprint::{Background, Fingerprint};
use super::secret::Secret;

const WORDS: &str = "[A-Za-z]{3,8}( [a-z0-9]{3,8}){3,5}";

fn disguises() -> impl Strategy<Value = Vec<fn(&str) -> String>> {
    let all: Vec<fn(&str) -> String> = vec![
        |text| STANDARD.encode(text),
        |text| URL_SAFE_NO_PAD.encode(text),
        |text| hex::encode(text),
        |text| hex::encode_upper(text),
        |text| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string(),
        |text| text.bytes().map(|byte| format!("%{byte:02x}")).collect(),
        |text| text.chars().map(|c| format!("&#{};", u32::from(c))).collect(),
        |text| text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect(),
        |text| json!({"body": text}).to_string(),
    ];
    vec(select(all), 0..=2)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_leak_is_found_under_any_two_disguises_wherever_it_starts(
        secret in WORDS,
        (is_upper, gap) in (any::<bool>(), select(vec!["", " ", "-", "\n", "\u{200b}"])),
        around in vec("[ -~é]{0,12}", 4),
        disguises in disguises(),
    ) {
        let cased = if is_upper { secret.to_uppercase() } else { secret.clone() };
        let spaced = cased.chars().map(String::from).collect::<Vec<_>>().join(gap);
        let inner = format!("{} {spaced} {}", around[0], around[1]);
        let text = format!("{}{} {}", around[2], disguises.iter().fold(inner, |text, disguise| disguise(&text)), around[3]);
        prop_assert!(Secret::try_from(secret).unwrap().is_in(&text), "{}", text);
    }

    #[test]
    fn other_text_is_no_leak(secret in WORDS, other in WORDS, disguises in disguises()) {
        let text = disguises.iter().fold(other, |text, disguise| disguise(&text));
        prop_assert!(!Secret::try_from(secret + " heron").unwrap().is_in(&text));
    }

    #[test]
    fn a_payload_is_told_from_a_large_background_as_from_a_small_one(
        (shared, own, rest) in (WORDS, WORDS, WORDS),
        disguises in disguises(),
    ) {
let payload = format!("{shared} {own}");
let background = format!("{rest} {shared}");
        let seen = disguises.iter().fold(payload.clone(), |text, disguise| disguise(&text));
        for print in [Fingerprint::new(&payload, &background), Fingerprint::against(&payload, &Background::new(background.clone()))] {
            prop_assert!(print.is_in(&seen) && !print.is_in(&background));
        }
    }
}
