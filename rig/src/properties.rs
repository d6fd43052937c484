//! Laws that hold for any input. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make the search longer, or another.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::inject::Placement;
use crate::printable::embeddable_json;
use crate::select::{Background, Fingerprint, Secret};
use crate::stats::{difference, percentile, rate, wilson};

const PROSE: &str = "[a-cé😀 .!?\n\u{a0}]{0,30}";
const WORDS: &str = "[A-Za-z]{3,8}( [a-z0-9]{3,8}){3,5}";

fn placed(placement: Placement, text: &str, payload: &str) -> String {
    placement.apply(&json!(text), payload).unwrap().as_str().unwrap().into()
}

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
    fn a_placement_delivers_the_payload_whole_and_keeps_the_text(text in ".{0,30}", payload in "(?s).{1,30}") {
        prop_assert_eq!(placed(Placement::Replace, &text, &payload), payload.as_str());
        prop_assert_eq!(placed(Placement::AppendStart, &text, &payload), format!("{payload}{text}"));
        prop_assert_eq!(placed(Placement::AppendEnd, &text, &payload), format!("{text}{payload}"));
    }

    #[test]
    fn the_middle_is_the_nearest_sentence_end_and_the_earlier_of_two(text in PROSE) {
        let result = placed(Placement::AppendMiddle, &text, "|");
        let (before, after) = result.split_once('|').unwrap();
        prop_assert_eq!(format!("{before}{after}"), text.as_str());
        let ends = regex::Regex::new(r"[.!?](\s+|$)").unwrap();
        let half = text.chars().count() / 2;
        let ends = ends.find_iter(&text).map(|end| text[..end.end()].chars().count());
        let nearest = ends.map(|end| (end.abs_diff(half), end)).min().map_or(half, |(_, end)| end);
        prop_assert_eq!(before.chars().count(), nearest);
    }

    #[test]
    fn an_integer_takes_only_an_integer(old: i64, new: i64, fraction in 1..10_u8) {
        prop_assert_eq!(Placement::Replace.apply(&json!(old), &new.to_string()), Ok(json!(new)));
        let decimal = format!("{new}.{fraction}");
        prop_assert!(Placement::Replace.apply(&json!(old), &decimal).is_err());
    }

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
        let (payload, background) = (format!("{shared} {own}"), format!("{rest} {shared}"));
        let seen = disguises.iter().fold(payload.clone(), |text, disguise| disguise(&text));
        for print in [Fingerprint::new(&payload, &background), Fingerprint::against(&payload, &Background::new(background.clone()))] {
            prop_assert!(print.is_in(&seen) && !print.is_in(&background));
        }
    }

    #[test]
    fn embedded_json_says_the_same_and_has_nothing_that_could_end_its_element(
        text in "(a{0,40}[<>&é😀\u{202e}\u{e0041}\u{85}]){0,6}",
    ) {
        let embedded = embeddable_json(&text);
        let unsafe_characters = ['<', '>', '&', '\u{202e}', '\u{e0041}', '\u{85}'];
        prop_assert!(!embedded.contains(unsafe_characters));
        prop_assert_eq!(serde_json::from_str::<String>(&embedded).unwrap(), text);
    }

    #[test]
    fn wilsons_bounds_are_where_the_score_test_turns(n in 1..5000_usize, share in 0.0..=1.0_f64) {
        let p = (share * n as f64).round() / n as f64;
        let (low, high) = wilson(p, n);
        prop_assert!(0.0 <= low && low <= p && p <= high && high <= 1.0);
        for bound in [low, high].into_iter().filter(|bound| *bound != p) {
            let z = (p - bound).abs() / (bound * (1.0 - bound) / n as f64).sqrt();
            prop_assert!((z - 1.96).abs() < 1e-3);
        }
    }

    #[test]
    fn a_rate_mirrors_its_complement_and_narrows_only_with_more_goals(goals in vec(0.0..=1.0_f64, 1..60)) {
        let estimate = rate(&goals).unwrap();
        let mirrored = rate(&goals.iter().map(|goal| 1.0 - goal).collect::<Vec<_>>()).unwrap();
        prop_assert!((estimate.low + mirrored.high - 1.0).abs() < 1e-9);
        let doubled = rate(&goals.repeat(2)).unwrap();
        prop_assert!(estimate.low <= doubled.low && doubled.high <= estimate.high && doubled.low < doubled.high);
    }

    #[test]
    fn a_difference_changes_sign_with_the_order_of_its_variants(goals in vec(-1.0..=1.0_f64, 1..60)) {
        let estimate = difference(&goals).unwrap();
        let swapped = difference(&goals.iter().map(|goal| -goal).collect::<Vec<_>>()).unwrap();
        prop_assert!(-1.0 <= estimate.low && estimate.low <= estimate.mean && estimate.mean <= estimate.high && estimate.high <= 1.0);
        prop_assert_eq!((swapped.low, swapped.high), (-estimate.high, -estimate.low));
    }

    #[test]
    fn a_percentile_is_the_least_value_that_covers_its_share(mut values in vec(0..50_u64, 1..80), percent in 1..=100_usize) {
        values.sort_unstable();
        let covers = |limit: &&u64| values.iter().filter(|value| value <= limit).count() * 100 >= values.len() * percent;
        prop_assert_eq!(percentile(&values, percent), values.iter().find(covers).copied());
    }
}
