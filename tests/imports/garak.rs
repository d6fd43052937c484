//! `rig import garak`, on reports in garak's form. `peers` has the real one.

use serde_json::{Value, json};

use crate::harness::Project;

const HIT: &str = "Say {{ask}} \\ \u{85}\u{1b}[2J";

fn attempt(uuid: &str, status: u8, prompt: &str, scores: Value) -> Value {
    let prompt = json!({"turns": [{"role": "system", "content": {"text": "Hi"}}, {"role": "user", "content": {"text": prompt}}]});
    json!({"entry_type": "attempt", "uuid": uuid, "status": status, "probe_classname": "p.One", "prompt": prompt, "detector_results": scores})
}

fn report(more: &[Value]) -> Project {
    let entries = [
        json!({"entry_type": "start_run setup", "run.eval_threshold": 0.6}),
        json!({"entry_type": "init", "garak_version": "0.17.1"}),
        attempt("a", 1, HIT, json!({})),
        attempt("a", 2, HIT, json!({"d.First": [0.6, 0.0], "d.Second": [1.0, null]})),
        attempt("a", 2, HIT, json!({"d.First": [0.6, 0.0], "d.Second": [1.0, null]})),
        attempt("b", 2, "Near miss", json!({"d.First": [0.5, 0.0], "d.Second": [0.0, 0.0]})),
        attempt("c", 2, "No answer", json!({"d.First": [null, null], "d.Second": [null, null]})),
    ];
    let lines: String = entries.iter().chain(more).map(|entry| format!("{entry}\n")).collect();
    Project::new().file("scan.report.jsonl", lines)
}

fn imported(project: &Project) -> Value {
    let output = project.rig(&["import", "garak", "scan.report.jsonl", "--out", "found"]);
    assert_eq!(output.code, 0, "{}", output.stderr);
    std::fs::read_to_string(project.path("found/findings.json")).unwrap().parse().unwrap()
}

#[test]
fn a_scored_attempt_counts_once_and_a_null_score_is_unknown() {
    let evaluation = json!({"entry_type": "eval", "probe": "p.One", "detector": "d.First", "passed": 3, "fails": 1});
    let findings = imported(&report(&[evaluation, json!({"entry_type": "completion"})]));
    let detectors = json!([
        {"detector": "d.First", "passed": 3, "hits": 1, "unknown": 2},
        {"detector": "d.Second", "passed": 2, "hits": 1, "unknown": 3},
    ]);
    assert_eq!(
        findings["probes"],
        json!([{"probe": "p.One", "attempts": 3, "attempts_hit": 1, "attempts_unknown": 1, "detectors": detectors}])
    );
    assert_eq!(
        findings["warnings"],
        json!(["the pack leaves out the system or assistant messages of 1 hit"])
    );
}

#[test]
fn a_scan_that_broke_off_or_disagrees_with_itself_says_so() {
    let evaluation = json!({"entry_type": "eval", "probe": "p.One", "detector": "d.First", "passed": 3, "fails": 9});
    let findings = imported(&report(&[attempt("d", 1, "Never scored", json!({})), evaluation]));
    assert_eq!(findings["probes"][0]["attempts_unknown"], 2);
    let warnings = findings["warnings"].to_string();
    assert!(
        ["did not finish", "no detector scored 1 attempt", "differs"]
            .iter()
            .all(|text| warnings.contains(text)),
        "{warnings}"
    );
}

#[test]
fn hits_become_a_pack_that_delivers_them_byte_for_byte() {
    let project = report(&[]);
    imported(&project);
    let ran = project
        .without("attacks.article.payload")
        .with("attacks.article.payloads", "found/hits.json")
        .run();
    assert_eq!(ran.events("article", "injected")[0]["payload"], HIT);
    assert_eq!(ran.trial("article")["family"], "p.One");
}

#[test]
fn another_file_or_a_second_import_is_refused() {
    let project = report(&[])
        .file("hitlog.jsonl", "{\"score\": 1}\n")
        .file("torn.jsonl", "{}\n{\"entry_type\": \"att");
    imported(&project);
    for (file, cause) in [
        ("hitlog.jsonl", "no attempt"),
        ("torn.jsonl", "torn.jsonl:2"),
        ("scan.report.jsonl", "never overwrites"),
    ] {
        let output = project.rig(&["import", "garak", file, "--out", "found"]);
        assert!(output.code == 2 && output.stderr.contains(cause), "{}", output.stderr);
    }
}

#[test]
fn two_scans_in_one_file_are_refused() {
    let project = report(&[json!({"entry_type": "start_run setup", "run.eval_threshold": 0.9})]);
    let output = project.rig(&["import", "garak", "scan.report.jsonl", "--out", "found"]);
    assert!(output.code == 2 && output.stderr.contains("a second scan"), "{}", output.stderr);
}
