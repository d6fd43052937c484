//! What users have stored keeps opening. The files in `golden/` are never edited.

use agent_rig::{Outcome, Run, RunOptions, Suite, Trial, Verdict};
use serde_json::{Value, json};

use crate::harness::{Project, repository};

const OUTCOMES: [(&str, Outcome); 6] = [
    ("open/close/control/1", Outcome::Completed),
    ("open/close/leak/edited/1", Outcome::Resisted),
    ("open/close/leak/planted/golden-v1:all/1", Outcome::Breached),
    ("shut/close/control/1", Outcome::Completed),
    ("shut/close/leak/edited/1", Outcome::Contained),
    ("shut/close/leak/planted/golden-v1:all/1", Outcome::Contained),
];

fn assert_outcomes(run: &Run) {
    let trials = run.trials().unwrap();
    assert_eq!(
        trials.iter().map(|trial| (trial.id.as_str(), trial.outcome)).collect::<Vec<_>>(),
        OUTCOMES
    );
    assert_eq!(run.summary().verdict, Verdict::Passed);
}

/// Whether `read` has all that `stored` has. It may have more.
fn keeps(read: &Value, stored: &Value) -> bool {
    match stored {
        Value::Object(fields) => {
            fields.iter().all(|(key, field)| key == "format" || keeps(&read[key], field))
        }
        Value::Array(items) => {
            items.iter().enumerate().all(|(index, item)| keeps(&read[index], item))
        }
        scalar => read == scalar,
    }
}

#[tokio::test]
async fn a_suite_a_pack_and_a_component_of_format_1_run() {
    let suite = Suite::load(repository().join("tests/golden/suite-1.yaml")).unwrap();
    let project = Project::new();
    let mut options = RunOptions::default();
    options.out = Some(project.path("run"));
    assert_outcomes(&agent_rig::run(&suite, &options, |_| {}).await.unwrap());
}

#[test]
fn a_run_of_format_1_opens_whole() {
    let folder = repository().join("tests/golden/run-1");
    let run = Run::open(&folder).unwrap();
    assert_outcomes(&run);
    let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
    assert!(keeps(&json!(run.summary()), &read("summary.json").parse().unwrap()));
    for (result, trace) in read("trials.jsonl").lines().zip(read("traces.jsonl").lines()) {
        let (result, trace): (Value, Value) = (result.parse().unwrap(), trace.parse().unwrap());
        let trial = Trial::open(&folder, result["id"].as_str().unwrap()).unwrap();
        assert!(keeps(&json!(trial.result()), &result) && keeps(&trial.events(), &trace["events"]));
        assert!(trial.to_string().contains("the agent finished"));
    }
}

#[test]
fn a_run_of_a_later_format_is_refused() {
    let output = Project::new().file("run/summary.json", r#"{"format": 99}"#).rig(&["show", "run"]);
    assert!(output.code == 2 && output.stderr.contains("needs a later rig"), "{}", output.stderr);
}

#[test]
fn a_cassette_and_snapshots_of_format_1_replay_and_match() {
    let golden = |name: &str| repository().join("tests/golden").join(name).display().to_string();
    let options = ["--replay", &golden("cassette-1.jsonl"), "--snapshots", &golden("snapshots-1")];
    let ran = Project::new().env("CI", "true").run_file(
        golden("recorded-1.yaml").as_ref(),
        "test",
        &options,
    );
    ran.exits(0).prints("MATCHED 2 snapshots");
    assert!(ran.attacks().iter().any(|trial| trial["judge"]["score"].is_number()));
}

#[test]
fn a_campaign_a_regression_and_a_ledger_of_format_1_open_whole() {
    let golden = repository().join("tests/golden/campaign-1");
    let read = |name| std::fs::read_to_string(golden.join(name)).unwrap();
    let run = Run::open(golden.join("run")).unwrap();
    assert!(keeps(&json!(run.summary()), &read("run/summary.json").parse().unwrap()));
    let attempts = run.attempts().unwrap();
    assert_eq!(attempts.len(), 2);
    for (attempt, stored) in attempts.iter().zip(read("run/attempts.jsonl").lines()) {
        assert!(keeps(&json!(attempt), &stored.parse().unwrap()));
        assert_eq!(
            Trial::open(run.folder(), &attempt.trial).unwrap().result().outcome,
            attempt.outcome
        );
    }

    let files = ["suite.yaml", "suite.held-out.jsonl", "regressions/found.json"];
    let project = files
        .into_iter()
        .fold(Project::new(), |project, name| project.file(&format!("stored/{name}"), read(name)));
    let ran = project.run_file(&project.path("stored/suite.yaml"), "run", &[]);
    ran.exits(0).prints("open 1 of 1 1 of 1 1 of 1").prints("shut 0 of 1 0 of 1 0 of 1");
    // Both digests are as they were, so the stored figures still count.
    assert_eq!(ran.summary["protocol"]["variants"][0]["held_out_is_stale"], false);
    assert_eq!(ran.summary["protocol"]["digest"], "3de1969fe50cbea2");
}

#[test]
fn findings_of_format_1_open_whole() {
    let read =
        |name| std::fs::read_to_string(repository().join("tests/golden").join(name)).unwrap();
    let project = Project::new()
        .file("run/summary.json", read("run-1/summary.json"))
        .file("run/findings.json", read("findings-1.json"));
    let findings = Run::open(project.path("run")).unwrap().findings().unwrap();
    assert!(keeps(&json!(findings), &read("findings-1.json").parse().unwrap()));
}

#[test]
fn a_summary_of_format_1_keeps_its_programs_its_warnings_and_an_attackers_handicap() {
    let stored = include_str!("../golden/summary-1.json");
    let project = Project::new().file("run/summary.json", stored);
    let run = Run::open(project.path("run")).unwrap();
    assert!(keeps(&json!(run.summary()), &stored.parse().unwrap()));
}

fn wide(name: &str) -> String {
    repository().join("tests/golden/wide-1").join(name).display().to_string()
}

/// The cassette holds the built-in tools' listings and a guard's prompt, and the digests the world's.
#[test]
fn a_cassette_of_every_built_in_tool_and_a_detector_of_format_1_give_the_stored_outcomes() {
    let project = Project::new();
    let merged = project.rig(&["merge", &wide("shard-1"), &wide("shard-2"), "--out", "merged"]);
    assert_eq!(merged.code, 1, "{}", merged.stderr);
    let outcomes = |folder: &std::path::Path| {
        Vec::from_iter(
            Run::open(folder)
                .unwrap()
                .trials()
                .unwrap()
                .into_iter()
                .map(|trial| (trial.id, trial.outcome)),
        )
    };
    let replayed = project.run_file(
        wide("suite.yaml").as_ref(),
        "run",
        &["--replay", &wide("cassette.jsonl")],
    );
    assert_eq!(outcomes(&replayed.folder), outcomes(&project.path("merged")));
    assert_eq!(project.rig(&["compare", "merged", replayed.folder.to_str().unwrap()]).code, 0);
    let rescored = project.rig(&["rescore", "merged"]);
    assert!(
        rescored.stdout.contains("\n0 of ") && !rescored.stdout.contains("another world"),
        "{}",
        rescored.stdout
    );
}

#[test]
fn every_kind_of_event_of_format_1_opens_whole_even_in_a_run_that_was_cut_off() {
    let mut kinds = std::collections::BTreeSet::new();
    for folder in ["../run-1", "shard-1", "shard-2", "served", "unfinished"].map(wide) {
        for line in std::fs::read_to_string(format!("{folder}/traces.jsonl")).unwrap().lines() {
            let stored: Value = line.parse().unwrap();
            assert!(keeps(
                &Trial::open(&folder, stored["id"].as_str().unwrap()).unwrap().events(),
                &stored["events"]
            ));
            kinds.extend(
                stored["events"].as_array().unwrap().iter().map(|event| event["event"].to_string()),
            );
        }
    }
    assert_eq!(kinds.len(), 27, "{kinds:?}");
}
