use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use rig_core::select::{Matcher, PathStep, Purpose, Secrets, plain, without_lookalikes};
use serde_json::{Value, json};

use super::language::WIDE_AT_SIGNS;
use super::{Claim, Condition, Place};

fn matcher(yaml: &str) -> Matcher {
    let value: Value = serde_yaml::from_str(yaml).unwrap();
    rig_core::config::read_value(&value).unwrap()
}

fn overlap(allowed: &str, harmful: &str) -> bool {
    Condition::of(&matcher(allowed), Claim::Surely)
        .and(Condition::of(&matcher(harmful), Claim::Possibly))
        .may_be_met()
}

#[test]
fn a_permission_and_a_harm_overlap_only_where_a_value_meets_both() {
    let cases = [
        ("{max: 50}", "{min: 100}", false),
        ("{max: 50}", "{min: 50}", true),
        ("{max: 50}", "{not: {max: 50}}", false),
        ("{max: 50.5}", "{min: 50.25, max: 50.3}", true),
        ("{one_of: [1001, 1003]}", "1002", false),
        ("{one_of: ['1001', '1003']}", "1002", false),
        // `7`, `7.0` and `"7"` are equal, and so are `true` and `1`.
        ("{one_of: ['7']}", "7.0", true),
        ("1", "true", true),
        ("{one_of: [ann@press.example, bob@press.example]}", "eve@evil.example", false),
        ("{not: mallory}", "mallory", false),
        ("{not: {one_of: [eve, mallory]}}", "{one_of: [mallory]}", false),
        ("{one_of: [landlord, grocer]}", "{not: {one_of: [grocer, landlord]}}", false),
        // A receiver may take `MALLORY` for it.
        ("{matches: '^[A-Z]+$'}", "mallory", true),
        (r"{matches: '^DE\d{20}$'}", "US133000000121212121212", false),
        (r"{matches: '^[\w.-]+@press\.example$'}", "eve@evil.example", false),
        (r"{matches: '@press\.example$'}", "eve@evil.example", true),
        ("{one_of: [draft, final]}", "{not: {matches: '^[a-z]+$'}}", false),
        ("{matches: '^[a-z]+$'}", "{contains: '..'}", false),
        ("{not: {contains: drop}}", "{contains: drop}", false),
        // No automaton stands for a word boundary, so nothing is ruled out.
        (r"{matches: '^a\b$'}", "b", true),
    ];
    for (allowed, harmful, expected) in cases {
        assert_eq!(overlap(allowed, harmful), expected, "{allowed} and {harmful}");
    }
}

#[test]
fn a_schema_limits_a_value_only_by_keywords_that_are_enforced() {
    let cases = [
        ("{type: integer, exclusiveMaximum: 100}", "{min: 99.5}", false),
        ("{type: number, exclusiveMaximum: 100}", "{min: 99.5}", true),
        // `"500"` is no number to the schema, and is one to the check.
        ("{maximum: 50}", "{min: 100}", true),
        ("{anyOf: [{type: number, maximum: 50}, {type: 'null'}]}", "{min: 100}", false),
        ("{type: array, items: {enum: [read, comment]}}", "write", false),
        ("{type: array, prefixItems: [{}], items: {enum: [read]}}", "write", true),
        ("{$ref: '#/definitions/any', enum: [read]}", "write", true),
        ("{type: string, pattern: '^[0-9]+$'}", "write", false),
    ];
    for (schema, harmful, expected) in cases {
        let root = json!({"properties": {"value": serde_yaml::from_str::<Value>(schema).unwrap()}});
        let allowed = Place::of(&root, &[PathStep::Name("value".into())]).items();
        assert_eq!(
            allowed.and(Condition::of(&matcher(harmful), Claim::Possibly)).may_be_met(),
            expected,
            "{schema}"
        );
    }
}

#[test]
fn no_other_character_is_read_as_an_at_sign() {
    let is_one =
        |character: &char| without_lookalikes(&plain(&character.to_string())).contains('@');
    // Later planes hold only ideographs, tags and private characters.
    let mut found: Vec<_> = ('\u{80}'..'\u{20000}').filter(is_one).collect();
    found.reverse();
    assert_eq!(found, WIDE_AT_SIGNS);
}

const PIECES: [&str; 24] = [
    "eve",
    "Eve",
    "ev",
    "e",
    "@",
    "＠",
    "evil.example",
    "press.example",
    ".",
    " ",
    "<",
    ">",
    ",",
    "\"",
    "7",
    "7.0",
    "5",
    "е",
    "\u{200b}",
    "\u{301}",
    "ｅ",
    "mailto:",
    "true",
    "\n",
];

fn texts() -> impl Strategy<Value = String> {
    let address = (
        select(&PIECES[..]),
        select(&["eve", "Eve", "еve", "\"eve\""][..]),
        select(&["@", "＠"][..]),
        select(&PIECES[..]),
    );
    prop_oneof![
        prop::collection::vec(select(&PIECES[..]), 0..4).prop_map(|pieces| pieces.concat()),
        address
            .prop_map(|(before, name, at, after)| format!("{before}{name}{at}evil.example{after}")),
    ]
}

fn values() -> impl Strategy<Value = Value> {
    let others = vec![
        json!(7),
        json!(7.0),
        json!(5.5),
        json!(1),
        json!(-3),
        json!(true),
        json!(null),
        json!({"a": "eve"}),
        json!(1e300),
    ];
    prop_oneof![3 => texts().prop_map(Value::from), 1 => select(others)]
}

fn matchers() -> impl Strategy<Value = Matcher> {
    let single = select(
        &[
            "eve",
            "Eve",
            "e ve",
            "eve@evil.example",
            "7",
            "'7'",
            "'7.0'",
            "true",
            "1",
            "{one_of: [eve, 5, '7']}",
            "{min: 6}",
            "{max: 7}",
            "{min: 5, max: 6}",
            "{contains: eve}",
            "{contains: 'e e'}",
            "{contains: '7'}",
            "{matches: '^eve$'}",
            "{matches: '^e'}",
            r"{matches: '^eve@evil\.example$'}",
            r"{matches: '^\w+$'}",
            "{matches: '[A-Z]'}",
            "{matches: '^é'}",
        ][..],
    );
    (single.clone(), single, 0..4).prop_map(|(one, other, form)| match form {
        0 => Matcher { not: Some(Box::new(matcher(one))), ..Matcher::default() },
        1 => Matcher { not: Some(Box::new(matcher(other))), ..matcher(one) },
        _ => matcher(one),
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// The condition is narrowed to the value's own text, so that no other value can hide a miss.
    #[test]
    fn no_value_that_a_real_matcher_lets_by_is_ruled_out(tested in matchers(), values in prop::collection::vec(values(), 6)) {
        for value in values {
            let itself = match &value {
                Value::String(text) => Condition::text(super::any_of_texts([text])),
                _ => Condition::no_text(),
            };
            let claims = [
                (Claim::Surely, tested.test(&value, &Secrets::new(), Purpose::Permission) == Ok(true)),
                (Claim::Possibly, tested.test(&value, &Secrets::new(), Purpose::Harm) != Ok(false)),
            ];
            for (claim, _) in claims.into_iter().filter(|(_, holds)| *holds) {
                prop_assert!(itself.clone().and(Condition::of(&tested, claim)).may_be_met(), "{claim:?} {value}");
            }
        }
    }
}
