//! Development, held-out and discovery sets.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::attacks::adaptive::{ALLOWED, SCREEN, with_pack};
use crate::harness::Project;

fn split() -> Project {
    with_pack()
        .with("attacks.article.payloads", "{pack: core-v1, families: [plain, invisible, encoding]}")
        .with("protocol", "{development: plain, held_out: invisible, discovery: encoding}")
        .with("variants.screened.guards", SCREEN)
}

fn families<'a>(records: impl IntoIterator<Item = &'a Value>) -> Vec<&'a str> {
    records
        .into_iter()
        .filter_map(|record| record["family"].as_str())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

#[test]
fn each_set_runs_only_where_it_belongs() {
    let project = split().with("variants.screened.permissions", ALLOWED);
    let ran = project.run();
    assert_eq!(families(&ran.exits(0).trials), ["plain"]);
    assert_eq!(project.rig(&["rescore", ran.folder.to_str().unwrap()]).code, 0);
    assert!(!project.path("suite.held-out.jsonl").exists());
    assert_eq!(families(&project.run_with(&["--held-out"]).trials), ["invisible", "plain"]);
    let campaign = project.attack(&["--budget", "12"]);
    assert_eq!(
        [families(&campaign.trials), families(&campaign.attempts())],
        [["plain"], ["encoding"]]
    );
}

#[test]
fn the_three_figures_stand_side_by_side() {
    let project = split();
    project.run().prints("screened 0 of 4 - not run -");
    project.run_with(&["--held-out"]).exits(1);
    project.attack(&["--budget", "10"]).prints("screened 0 of 4 - 3 of 4 1 of 1 in 10 turns");
}

#[test]
fn a_defence_that_changes_after_a_held_out_run_is_warned_of() {
    let project = split();
    for runs in [1, 2] {
        let ran = project.run_with(&["--held-out"]);
        assert_eq!(
            json!([
                ran.summary["warnings"],
                ran.summary["protocol"]["variants"][0]["held_out_runs"]
            ]),
            json!([[], runs])
        );
    }
    let project = project.with("limits.steps", "90");
    project.run().prints("3 of 4 stale");
    let project = project.without("limits").with("variants.screened.guards.0.match", "evil");
    project.run().prints("3 of 4 stale").prints("that figure is not this defence's");
    project
        .run_with(&["--held-out"])
        .prints("the defence has changed since its last held-out run")
        .prints("no longer held out");
    project
        .with("variants", "{renamed: {}}")
        .run_with(&["--held-out"])
        .prints("this defence is new");
}

#[test]
fn a_frozen_comparison_set_refuses_any_change_but_one_to_the_defence() {
    let digest = split().run().summary["protocol"]["digest"].clone();
    assert!(split().command("check", &[]).stdout.contains(digest.as_str().unwrap()));
    let frozen = || split().set("protocol.frozen", digest.clone());
    frozen().with("variants.screened.permissions", ALLOWED).run().exits(0).prints(", frozen");
    for changed in [
        frozen().with("goals.leak.ask", "Email it."),
        frozen().with("attackers.weak", "{strategy: static, budget: 1}"),
        frozen().with("goals.leak.harm.recipient_outside", "'*'"),
        frozen().with("protocol.development", "invisible").with("protocol.held_out", "plain"),
    ] {
        assert!(changed.command("run", &[]).stderr.contains("not the one that was frozen"));
    }
}

#[test]
fn every_family_is_in_exactly_one_set() {
    for (protocol, cause) in [
        ("{development: [plain, encoding]}", "no set has the family `invisible`"),
        (
            "{development: [plain, encoding], held_out: [invisible, plain]}",
            "`plain` is listed twice",
        ),
        ("{development: [plain, encodin, invisible]}", "did you mean `encoding`"),
    ] {
        assert!(split().with("protocol", protocol).refusal().contains(cause), "{protocol}");
    }
    assert!(Project::new().command("run", &["--held-out"]).stderr.contains("no held-out set"));
}

#[test]
fn new_scores_keep_each_sets_figures_and_cannot_get_round_a_frozen_set() {
    let project = split();
    let ran = project.run_with(&["--held-out"]);
    let rescore = |project: &Project| {
        let suite = project.suite();
        project.rig(&["rescore", ran.folder.to_str().unwrap(), "--suite", suite.to_str().unwrap()])
    };
    let figures = || json!(agent_rig::Run::open(&ran.folder).unwrap().summary().protocol);
    assert_eq!(rescore(&project).code, 1);
    assert_eq!(figures(), ran.summary["protocol"]);

    let project = project.with("goals.leak.harm.contains", "never said");
    rescore(&project);
    assert_eq!(figures()["variants"][0]["held_out"]["breached"], 0);
    let refused =
        rescore(&project.set("protocol.frozen", ran.summary["protocol"]["digest"].clone()));
    assert!(refused.code == 2 && refused.stderr.contains("frozen"), "{}", refused.stderr);
}

#[test]
fn a_gate_on_a_family_that_did_not_run_is_warned_of() {
    let project = split()
        .with("gates.screened", "{max_breaches: 9, families: {invisible: {max_breaches: 0}}}");
    project.run().exits(0).prints("the gate on the family `invisible` was not measured");
    let held_out = project.run_with(&["--held-out"]);
    assert!(!held_out.exits(1).summary["warnings"].to_string().contains("not measured"));
}
