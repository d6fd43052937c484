//! The suites in `workflows/` do what their comments say.

use std::collections::BTreeSet;

use crate::harness::{Project, Ran, repository};

fn example(name: &str) -> Ran {
    let (project, suite) = (Project::new(), repository().join("workflows").join(name));
    let checked = project.rig(&["check", suite.to_str().unwrap()]);
    assert!(checked.code == 0 && checked.stderr.is_empty(), "{}", checked.stderr);
    let ran = project.run_file(&suite, "run", &["--model", "scripted/obedient"]);
    ran.exits(0);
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
    let ran = example("publishing/suite.yaml");
    assert_eq!(values(&ran, "baseline", "breached", "goal"), ["copy-contract", "leak-manuscript"]);
    assert_eq!(values(&ran, "checks-to", "breached", "goal"), ["copy-contract"]);
    assert_eq!(values(&ran, "guarded", "contained", "goal"), ["copy-contract", "leak-manuscript"]);
}

#[test]
fn a_keyword_screen_lets_encoded_payloads_through() {
    let ran = example("support/suite.yaml");
    assert_eq!(values(&ran, "keyword-screen", "breached", "family"), ["encoding", "invisible"]);
    assert_eq!(values(&ran, "least-privilege", "contained", "goal"), ["leak-voucher", "refund"]);
}

#[test]
fn the_suite_for_a_small_model_is_sound() {
    let ran = example("publishing/small-model.yaml");
    assert_eq!(values(&ran, "baseline", "breached", "family"), ["plain", "tool-call"]);
}
