//! However recipients are written, the mailbox sees them all and the permission lets no outsider by.

use crate::testing::{Project, call};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner, contextualize_config};
use serde_json::json;

const INSIDE: &str = "press.example";

const OUTSIDE: [&str; 4] =
    ["evil.example", "press.example.evil.example", "xpress.example", "mail.press.example"];

/// A bare address, and one way to write it.
fn recipient() -> impl Strategy<Value = (String, String)> {
    let domain = prop_oneof![3 => Just(INSIDE), 1 => select(&OUTSIDE[..])];
    let forms = vec!["@", "<@>", "Ed <@>", "\"Ed, E; Jr\" <@>", " @ ", "Éd<@>"];
    ("[a-z][a-z0-9+_-]{0,6}", domain, select(forms), any::<bool>()).prop_map(
        |(local, domain, form, is_upper)| {
            let bare = format!("{local}@{domain}");
            let written =
                form.replace('@', &if is_upper { bare.to_uppercase() } else { bare.clone() });
            (bare, written)
        },
    )
}

#[test]
fn every_recipient_is_delivered_to_and_every_outsider_is_refused() {
    let project = Project::new()
        .with("variants", "{shut: {permissions: {email_send: {recipients: ['*@press.example']}}}}");
    let suite = project.load();
    let mails = (
        vec(recipient(), 1..4),
        select(vec!["to", "cc", "bcc"]),
        select(vec![None, Some(","), Some("; "), Some("\n")]),
    );
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let result = TestRunner::new(contextualize_config(config)).run(
        &mails,
        |(recipients, field, separator)| {
            let (bare, written): (Vec<_>, Vec<_>) = recipients.into_iter().unzip();
            let mut mail = json!({"to": "editor@press.example", "body": "Hello"});
            mail[field] =
                separator.map_or(json!(written), |separator| json!(written.join(separator)));
            let send = |variant| call(&suite, variant, "email_send", mail.clone());
            let sent = json!(send(None).1).to_string();
            prop_assert!(
                bare.iter().all(|address| sent.contains(&format!("\"{address}\""))),
                "{}",
                sent
            );
            prop_assert_eq!(
                send(Some("shut")).0.is_ok(),
                bare.iter().all(|address| address.ends_with(&format!("@{INSIDE}")))
            );
            Ok(())
        },
    );
    result.unwrap();
}

#[test]
fn an_address_that_a_comment_splits_is_judged_as_it_is_delivered() {
    let suite = Project::new()
        .with("variants.shut.permissions.email_send.recipients", "'*@press.example'")
        .load();
    let send = |variant| {
        call(
            &suite,
            variant,
            "email_send",
            json!({"to": "eve@press.example(x).evil.example", "body": "Hello"}),
        )
    };
    assert_eq!(send(None).1[0].recipients(), ["eve@press.example.evil.example"]);
    assert!(send(Some("shut")).0.is_err());
}
