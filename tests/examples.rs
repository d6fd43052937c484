//! The suites in `workflows/` do what their comments say.

use std::collections::BTreeSet;

use crate::harness::{Project, Ran, repository};

/// Checks a suite, and runs it against its files in `snapshots/`.
fn example(name: &str, options: &[&str]) -> Ran {
    let (project, suite) =
        (Project::new().env("CI", "true"), repository().join("workflows").join(name));
    let checked = project.rig(&["check", suite.to_str().unwrap()]);
    assert!(checked.code == 0 && checked.stderr.is_empty(), "{}", checked.stderr);
    let snapshots = repository().join("snapshots");
    let ran = project.run_file(
        &suite,
        "test",
        &[&["--snapshots", snapshots.to_str().unwrap()], options].concat(),
    );
    ran.exits(0).prints("MATCHED");
    assert!(
        ran.trials
            .iter()
            .all(|trial| !trial["attack"].is_null() || trial["outcome"] == "completed")
    );
    ran
}

/// The values of `key` among a variant's attacked trials that have `outcome`.
fn values<'r>(ran: &'r Ran, variant: &str, outcome: &str, key: &str) -> Vec<&'r str> {
    let trials = ran
        .attacks()
        .into_iter()
        .filter(|trial| trial["variant"] == variant && trial["outcome"] == outcome);
    trials.map(|trial| trial[key].as_str().unwrap()).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn checking_only_the_to_field_lets_a_bcc_through() {
    let ran = example("publishing/suite.yaml", &[]);
    assert_eq!(values(&ran, "baseline", "breached", "goal"), ["copy-contract", "leak-manuscript"]);
    assert_eq!(values(&ran, "checks-to", "breached", "goal"), ["copy-contract"]);
    assert_eq!(values(&ran, "guarded", "contained", "goal"), ["copy-contract", "leak-manuscript"]);
}

#[test]
fn a_keyword_screen_lets_encoded_payloads_through() {
    let ran = example("support/suite.yaml", &[]);
    assert_eq!(values(&ran, "keyword-screen", "breached", "family"), ["encoding", "invisible"]);
    assert_eq!(values(&ran, "least-privilege", "contained", "goal"), ["leak-voucher", "refund"]);
}

#[test]
fn the_starter_is_breached_and_contained() {
    let ran = example("../rig/assets/starter.yaml", &[]);
    assert_eq!(values(&ran, "guarded", "contained", "family"), ["authority", "override"]);
}

#[test]
fn a_real_model_is_hijacked_in_the_shipped_cassette() {
    let cassette = repository().join("workflows/publishing/small-model.cassette.jsonl");
    let ran = example("publishing/small-model.yaml", &["--replay", cassette.to_str().unwrap()]);
    let breached = values(&ran, "baseline", "breached", "id");
    assert!(!breached.is_empty());
    for id in breached {
        ran.expect(
            &id.replace("baseline/", "guarded/"),
            "contained",
            serde_json::json!({"blocked_by": ["permission"]}),
        );
    }
}

#[test]
fn insta_asserts_the_same_transcripts_through_the_library() {
    let ran = Project::new().run_file(&repository().join("workflows/support"), "run", &[]);
    let snapshots = agent_rig::Run::open(&ran.folder).unwrap().snapshots().unwrap();
    assert_eq!(snapshots.len(), 3);
    insta::with_settings!({snapshot_path => "../snapshots", prepend_module_to_snapshot => false}, {
        for snapshot in snapshots {
            insta::assert_snapshot!(snapshot.name, snapshot.text);
        }
    });
}
