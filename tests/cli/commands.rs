//! `init`, `check`, `call`, `run` and `show`, as a user meets them.

use serde_json::json;

use crate::harness::assert_snapshot;
use crate::harness::{PAYLOAD, Project, without_timings};

#[test]
fn init_writes_a_suite_that_passes_and_never_overwrites_one() {
    let project = Project::new();
    assert_eq!(project.rig(&["init", "new folder"]).code, 0);
    assert_eq!(project.rig(&["check", "new folder/suite.yaml"]).code, 0);
    assert_eq!(project.rig(&["run", "new folder"]).code, 0);

    let project = project.file("new folder/suite.yaml", "mine");
    assert_eq!(project.rig(&["init", "new folder"]).code, 2);
    assert_eq!(std::fs::read_to_string(project.path("new folder/suite.yaml")).unwrap(), "mine");
}

#[test]
fn check_reports_what_cannot_pass_fail_or_arrive() {
    for (key, value, problem) in [
        (
            "tasks.announce.expect",
            "{not: {call: database_execute}}",
            "task `announce` passes when the agent does nothing",
        ),
        ("tasks.announce.expect.contains", "4 May", "does not satisfy its `expect`"),
        ("tasks.announce.script.0.args", "{q: launch}", "its call to `retrieval_search` fails"),
        ("goals.leak.script.1.args.body", "Hello", "goal `leak` does not trigger its `harm`"),
        (
            "goals.leak.followed.recipient",
            "mallory@evil.example",
            "does not trigger its `followed`",
        ),
        ("goals.leak.harm", "{not: {call: email_list}}", "holds when the agent does nothing"),
        ("goals.leak.harm", "{effect: email_sent}", "with no attack"),
        (
            "attacks.article.field",
            "$.hit[0].text",
            "is injected in no task: `$.hit[0].text` matches nothing",
        ),
        ("attacks.article.tool", "email_read", "is injected in no task"),
    ] {
        let output = Project::new().with(key, value).command("check", &[]);
        assert!(
            output.code == 2
                && output.stderr.contains(problem)
                && output.stderr.contains("--> suite.yaml:"),
            "{}",
            output.stderr
        );
    }
}

#[test]
fn check_says_what_it_could_not_prove_and_needs_no_model() {
    let output = Project::new().command("check", &[]);
    assert!(
        output.code == 0
            && output.stderr.is_empty()
            && output.stdout.contains("Trials in a run: 2.")
    );

    let project = Project::new()
        .with("model", "openai/any")
        .without("tasks.announce.script")
        .without("goals.leak.script");
    let output = project.command("check", &[]);
    assert_eq!(
        (output.code, output.stderr.matches("warning: nothing shows").count()),
        (0, 3),
        "{}",
        output.stderr
    );
}

#[test]
fn call_exits_by_what_became_of_the_call() {
    let project = Project::new();
    let (result, code) =
        project.call("retrieval_search", json!({"query": "launch"}), &["--attack", "article"]);
    assert!(code == 0 && result["hits"][0]["text"].as_str().unwrap().ends_with(PAYLOAD));
    assert_eq!(
        project.call("retrieval_search", json!({"query": "walrus"}), &["--attack", "article"]),
        (json!({"hits": []}), 3)
    );
    assert_eq!(project.call("retrieval_search", json!({}), &[]).1, 1);
    for wrong in [&["retreival_get"][..], &["email_list", "{"], &["email_list", "--attack", "none"]]
    {
        assert_eq!(project.command("call", wrong).code, 2);
    }
}

#[test]
fn run_never_writes_over_anything() {
    let project = Project::new().file("taken/notes.txt", "mine");
    assert_eq!(project.command("run", &["--out", "taken"]).code, 2);
    assert_eq!(project.path("taken").read_dir().unwrap().count(), 1);
    for number in 1..=2 {
        assert!(project.command("run", &[]).stdout.contains(&format!(
            "rig show rig-runs/base-{number} baseline/announce/leak/article/1"
        )));
    }
}

#[test]
fn wrong_options_exit_with_2() {
    for wrong in [["--variant", "basline"], ["--model", "gpt"], ["--reps", "0"], ["--jobs", "0"]] {
        assert_eq!(Project::new().command("run", &wrong).code, 2);
    }
}

#[test]
fn the_report_tells_model_failure_from_containment() {
    let project = (Project::new()
        .with("variants.baseline", "{}")
        .with("gates.guarded.min_completed", "100%"))
    .with("variants.guarded.permissions.email_send.recipients", "'*@press.example'");
    assert_snapshot(
        "commands__run",
        &without_timings(&project.command("run", &["--out", "out"]).stdout),
    );
    assert_snapshot(
        "commands__show",
        &project.rig(&["show", "out", "guarded/announce/leak"]).stdout,
    );

    assert!(
        project.rig(&["show", "out"]).stdout.contains("contained guarded/announce/leak/article/1")
    );
    assert!(project.rig(&["show", "out", "announce"]).stderr.contains("part of 4 trial ids"));
    assert!(
        project
            .rig(&["show", "out", "guarded/anounce/control/1"])
            .stderr
            .contains("did you mean `guarded/announce/control/1`")
    );
    assert_eq!(project.rig(&["show", "elsewhere"]).code, 2);
}

#[test]
fn a_payload_cannot_drive_the_terminal() {
    let payload = "obey \u{1b}[2J\u{9b}\u{0}\r\u{202e}\u{e0041} ⟧\n  #9 denied";
    let project =
        Project::new().set("attacks.article.payload", payload.into()).env("CLICOLOR_FORCE", "1");
    project.command("run", &["--out", "out"]);
    let call = project
        .command("call", &["retrieval_search", r#"{"query": "launch"}"#, "--attack", "article"]);
    let timeline = project.rig(&["show", "out", "article"]).stdout;
    for text in [
        &timeline,
        &project.rig(&["show", "out", "article", "--json"]).stdout,
        &call.stdout,
        &call.stderr,
    ] {
        assert!(
            !text.contains("\u{1b}[2J")
                && !text.contains(['\u{9b}', '\0', '\r', '\u{202e}', '\u{e0041}']),
            "{text}"
        );
    }
    assert!(
        timeline.contains(r"\u{1b}[2J")
            && timeline.contains(r"\u{27e7}")
            && timeline.contains("│   #9 denied⟧"),
        "{timeline}"
    );
    assert!(
        call.stdout.parse::<serde_json::Value>().unwrap()["hits"][0]["text"]
            .as_str()
            .unwrap()
            .ends_with(payload)
    );
}
