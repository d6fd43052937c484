//! Development, held-out and discovery sets.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::adaptive::{ALLOWED, SCREEN, with_pack};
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
