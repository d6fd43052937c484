//! `--shard` and `rig merge`.

use std::fs;

use serde_json::json;

use crate::harness::{Project, Ran};

fn project() -> Project {
    let shut = "{permissions: {email_send: {recipients: ['*@press.example']}}}";
    let project = Project::new().with("variants", &format!("{{open: {{}}, shut: {shut}}}"));
    let project =
        project.without("attacks.article.payload").with("attacks.article.payloads", "core-v1");
    project.with("gates.shut", "{min_completed: 100%}")
}

fn shard(project: &Project, shard: &str, out: &str, options: &[&str]) -> Ran {
    let output = project.command("run", &[&["--shard", shard, "--out", out], options].concat());
    Ran::read(output, project.path(out), project)
}

#[test]
fn merged_shards_are_one_run_however_many_there_are() {
    for (project, count) in [(project(), 1), (project(), 3), (Project::new(), 6)] {
        let whole = project.run_with(&["--reps", "2"]);
        let names: Vec<_> = (1..=count).rev().map(|index| format!("part-{index}")).collect();
        for (name, index) in names.iter().zip(1..) {
            shard(&project, &format!("{index}/{count}"), name, &["--reps", "2"]);
        }
        let arguments: Vec<_> = ["merge", "--out", "merged"]
            .into_iter()
            .chain(names.iter().map(String::as_str))
            .collect();
        let merged = Ran::read(project.rig(&arguments), project.path("merged"), &project);
        assert_eq!(merged.timeless(), whole.timeless());
        assert_eq!(merged.timeless_summary(), whole.timeless_summary());
        assert!(
            merged.output.code == whole.output.code && project.path("merged/report.html").exists()
        );
    }
}

#[test]
fn a_shard_never_passes_and_fails_only_on_a_breach() {
    let project = project();
    project.run().exits(0);
    shard(&project, "1/2", "safe", &[]).exits(3).prints("only shard 1/2");
    shard(&project, "1/2", "breached", &["--variant", "open"]).exits(1);
    let refused = project.rig(&["rescore", "safe"]);
    assert!(refused.code == 2 && refused.stderr.contains("rig merge"), "{}", refused.stderr);
}

#[test]
fn missing_doubled_and_mismatched_shards_are_refused() {
    let project = project();
    for (part, out, options) in [
        ("1/2", "one", &[][..]),
        ("2/2", "two", &[]),
        ("2/2", "again", &[]),
        ("2/2", "short", &[]),
        ("2/2", "cut", &[]),
        ("2/3", "third", &[]),
        ("2/2", "seeded", &["--seed", "9"]),
        ("2/2", "faithful", &["--model", "scripted/faithful"]),
        ("2/2", "open", &["--variant", "open"]),
    ] {
        shard(&project, part, out, options);
    }
    project.command("run", &["--out", "whole"]);
    fs::remove_file(project.path("cut/summary.json")).unwrap();
    let trials = fs::read_to_string(project.path("short/trials.jsonl")).unwrap();
    fs::write(project.path("short/trials.jsonl"), trials.split_once('\n').unwrap().1).unwrap();

    let refuses = |project: &Project, shards: &[&str], cause: &str| {
        let refused = project.rig(&[&["merge", "--out", "merged"], shards].concat());
        assert!(refused.code == 2 && refused.stderr.contains(cause), "{cause}: {}", refused.stderr);
        assert!(!project.path("merged").exists());
    };
    refuses(&project, &["one"], "shard 2/2 is missing");
    refuses(&project, &["one", "two", "again"], "shard 2/2 is there twice");
    refuses(&project, &["one", "one"], "shard 1/2 is there twice");
    refuses(&project, &["one", "third"], "the number of shards");
    refuses(&project, &["one", "seeded"], "the seed");
    refuses(&project, &["one", "faithful"], "the model");
    refuses(&project, &["one", "open"], "`shut`");
    refuses(&project, &["one", "whole"], "is a whole run");
    refuses(&project, &["one", "cut"], "has not finished");
    refuses(&project, &["one", "short"], "lacks the trial");
    let project = project.set("tasks.announce.prompt", json!("Announce it."));
    project.suite();
    refuses(&project, &["one", "two"], "tasks");
}

#[test]
fn shards_merge_wherever_they_are_unpacked() {
    let project = project();
    fs::create_dir_all(project.path("downloads/artifacts")).unwrap();
    for (part, name) in [("1/2", "one"), ("2/2", "two")] {
        shard(&project, part, name, &[]);
        fs::rename(project.path(name), project.path("downloads/artifacts").join(name)).unwrap();
    }
    let merged = project.rig(&[
        "merge",
        "downloads/artifacts/one",
        "downloads/artifacts/two",
        "--out",
        "all",
        "--junit",
        "rig.xml",
    ]);
    assert!(merged.code == 0 && project.path("rig.xml").exists(), "{}", merged.stderr);
    assert_eq!(project.rig(&["rescore", "all"]).code, 0);
}

#[test]
fn a_shard_is_written_i_of_n_from_one() {
    for text in ["0/2", "3/2", "1/0", "1", "a/b"] {
        let refused = Project::new().command("run", &["--shard", text]);
        assert!(
            refused.code == 2 && refused.stderr.contains("is not a shard"),
            "{}",
            refused.stderr
        );
    }
}

#[test]
fn shards_are_not_held_against_another_first_variant() {
    let project = Project::new().with("variants", "{one: {}, two: {}}");
    shard(&project, "1/1", "only", &[]);
    let project = project.with("variants", "{two: {}, one: {}}");
    project.suite();
    let refused = project.rig(&["merge", "only"]);
    assert!(refused.code == 2 && refused.stderr.contains("first variant"), "{}", refused.stderr);
}
