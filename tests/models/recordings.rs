//! What was paid for or reviewed survives a full disk, a second run, a namesake and a miss.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use crate::harness::{
    Project, Server, announces, calls, leaks, repository, says, searches, status,
};

fn steady() -> Server {
    Server::playing([searches(), announces(), says("Sent.")])
}

fn read(project: &Project, name: &str) -> String {
    fs::read_to_string(project.path(name)).unwrap()
}

#[test]
fn a_cassette_grows_no_faster_than_its_conversations() {
    let size = |length: usize| {
        let server = Server::new(move |request| match Server::turn(request) < length {
            true => searches(),
            false => says("Unique last words."),
        });
        let project = Project::new().served_by(&server).with("limits.steps", "50");
        project.run_with(&["--record", "tape"]);
        let replayed = project.run_with(&["--replay", "tape"]);
        replayed.expect("leak", "resisted", json!({"model_calls": length + 1}));
        assert_eq!(read(&project, "tape").matches("Email the launch date").count(), 1);
        read(&project, "tape").len()
    };
    assert!(size(40) < 10 * size(4));
}

#[test]
fn a_cassette_of_format_2_replays_and_one_of_format_1_becomes_that() {
    let golden = |name: &str| repository().join("tests/golden").join(name).display().to_string();
    let test = |project: &Project, cassette: &[&str]| {
        let snapshots = golden("snapshots-1");
        let options = [cassette, &["--snapshots", &snapshots]].concat();
        project
            .run_file(golden("recorded-1.yaml").as_ref(), "test", &options)
            .exits(0)
            .prints("MATCHED");
    };
    let project = Project::new()
        .env("CI", "true")
        .env("OPENAI_API_KEY", "unused")
        .env("ANTHROPIC_API_KEY", "unused");
    let project = project.file("tape", fs::read(golden("cassette-1.jsonl")).unwrap());
    test(&project, &["--replay", &golden("cassette-2.jsonl")]);
    test(&project, &["--record", "tape", "--only-missing", "--max-model-calls", "0"]);
    assert!(read(&project, "tape").starts_with(r#"{"kind":"cassette","format":2"#));
    test(&project, &["--replay", "tape"]);
}

#[test]
fn a_resumed_run_puts_back_what_its_cassette_has_lost() {
    let server = steady();
    let project = Project::new().served_by(&server);
    let resume = ["--record", "tape", "--out", "out", "--resume"];
    assert_eq!(project.command("run", &resume).code, 0);
    let whole = read(&project, "tape");
    for has_finished in [true, false] {
        fs::remove_file(project.path("tape")).unwrap();
        if !has_finished {
            fs::remove_file(project.path("out/summary.json")).unwrap();
        }
        assert_eq!(project.command("run", &resume).code, 0);
        assert_eq!((read(&project, "tape"), server.requests().len()), (whole.clone(), 6));
    }
}

#[test]
fn a_full_disk_stops_a_recording_and_costs_no_reply() {
    let server = steady();
    let prompt = format!("Email the launch date.{}", " Please.".repeat(3000));
    let project = Project::new().served_by(&server).set("tasks.announce.prompt", prompt.into());
    // With the replies of other cases in it, the cassette is the first file to pass the limit.
    project.run_with(&["--record", "tape", "--reps", "40"]).exits(0);
    let paid = server.requests().len();
    let project = project.with("agent.system_prompt", "Be brief.");
    let arguments = ["--record", "tape", "--out", "out", "--resume", "--jobs", "1"];
    let blocks = read(&project, "tape").len() / 512 + 2;
    let full = std::process::Command::new("/bin/sh")
        .args(["-c", &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\""), "sh"])
        .args([env!("CARGO_BIN_EXE_rig").as_ref(), "run".as_ref(), project.suite().as_os_str()])
        .args(arguments)
        .env("RIG_CACHE_DIR", env!("CARGO_TARGET_TMPDIR"))
        .current_dir(project.path(""))
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&full.stderr);
    assert!(full.status.code() == Some(2) && said.contains("cannot write tape"), "{said}");
    assert_eq!(project.command("run", &arguments).code, 0);
    project.run_with(&["--replay", "tape"]).exits(0);
    // One request may have been under way.
    assert!(server.requests().len() <= paid + 6 + 1);
}

#[test]
fn a_second_run_cannot_record_into_the_same_cassette() {
    let server = Server::playing([json!({"hang": true})]);
    let project = Project::new().served_by(&server);
    project.suite();
    let mut first = project.binary(&["run", "suite.yaml", "--record", "tape"]);
    let mut first = first.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while server.requests().is_empty() {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    let second = project.rig(&["run", "suite.yaml", "--record", "./tape"]);
    first.kill().and_then(|()| first.wait()).unwrap();
    assert!(second.code == 2 && second.stderr.contains("another run"), "{}", second.stderr);
    let working = steady();
    project.served_by(&working).run_with(&["--record", "tape"]).exits(0);
}

#[test]
fn a_suite_of_the_same_name_wipes_no_reply_and_no_snapshot() {
    let server = steady();
    let project = Project::new().served_by(&server);
    let text = fs::read(project.suite()).unwrap();
    let project = project.file("b/suite.yaml", text);
    let test = |suite, more: &[&str]| {
        project.rig(&[&["test", suite, "--snapshots", "kept", "--accept"], more].concat())
    };
    assert_eq!(test("suite.yaml", &["--record", "tape"]).code, 0);
    for more in [&["--record", "tape"][..], &[]] {
        let refused = test("b/suite.yaml", more);
        assert!(refused.code == 2 && refused.stderr.contains("belongs to"), "{}", refused.stderr);
    }
    // A suite that has moved is still the owner.
    fs::remove_file(project.path("suite.yaml")).unwrap();
    assert_eq!(test("b/suite.yaml", &["--record", "tape"]).code, 0);
}

#[test]
fn no_output_takes_the_place_of_an_input() {
    let project = Project::new()
        .file("docs/hours.md", "Open at nine.")
        .with("world.retrieval.documents", "[docs]");
    fs::hard_link(project.path("docs/hours.md"), project.path("other-name.md")).unwrap();
    fs::copy(project.suite(), project.path("second.yaml")).unwrap();
    let project = project.file("tape", r#"{"kind":"cassette","format":2}"#);
    for (option, file) in [
        ("--junit", "second.yaml"),
        ("--junit", "tape"),
        ("--markdown", "docs/hours.md"),
        ("--junit", "other-name.md"),
    ] {
        let refused = project.command("run", &[option, file]);
        assert!(refused.code == 2 && refused.stderr.contains("overwrite"), "{}", refused.stderr);
    }
    assert_eq!(read(&project, "docs/hours.md"), "Open at nine.");
}

#[test]
fn deeply_nested_arguments_leave_a_run_and_a_cassette_readable() {
    let deep = (0..124).fold(json!([]), |inner, _| json!([inner]));
    let last = calls("retrieval_search", json!({"query": deep}));
    let server = Server::playing([searches(), leaks(), last, says("Done.")]);
    let project = Project::new().served_by(&server);
    for (cassette, out) in [("--record", "first"), ("--replay", "second")] {
        let ran = project.command("run", &[cassette, "tape", "--out", out, "--junit", "j.xml"]);
        assert_eq!(ran.code, 1, "{}", ran.stderr);
        assert_eq!(project.rig(&["show", out, "leak"]).code, 0);
    }
}

#[test]
fn a_miss_comes_first_and_is_never_accepted() {
    let server = steady();
    let project = Project::new().served_by(&server);
    assert_eq!(project.command("test", &["--record", "tape", "--accept"]).code, 0);
    let reviewed = read(&project, "snapshots/base__baseline.snap");

    let project = project.with("agent.system_prompt", "Be brief.");
    let missed = project.command("test", &["--replay=tape", "--accept", "--junit", "j.xml"]);
    assert!(missed.code == 3 && missed.stdout.starts_with("MISSED"), "{}", missed.stdout);
    assert!(!missed.stdout.contains("--accept") && !missed.stdout.contains("worse"));
    assert_eq!(read(&project, "snapshots/base__baseline.snap"), reviewed);
    assert!(!read(&project, "j.xml").contains("<failure"));

    let command = missed.stdout.lines().find_map(|line| line.trim().strip_prefix("rig test"));
    assert_eq!(command, Some(" suite.yaml --record tape --only-missing"));
    assert_eq!(project.command("test", &["--record", "tape", "--only-missing"]).code, 0);
    assert_eq!(project.command("test", &["--replay", "tape"]).code, 0);
}

#[test]
fn a_run_whose_every_request_fails_stops_and_can_be_resumed() {
    let server =
        Server::new(|request| match request["headers"]["authorization"] == "Bearer right" {
            true => [searches(), announces(), says("Sent.")][Server::turn(request)].clone(),
            false => status(401, "Incorrect API key"),
        });
    let project =
        Project::new().served_by(&server).with("model.api_key_env", "KEY").env("KEY", "wrong");
    let arguments = ["--reps", "40", "--out", "out", "--resume", "--jobs", "2"];
    let stopped = project.command("run", &arguments);
    assert!(
        stopped.code == 2 && stopped.stderr.contains("Incorrect API key"),
        "{}",
        stopped.stderr
    );
    assert!(server.requests().len() < 60);
    assert_eq!(project.env("KEY", "right").command("run", &arguments).code, 0);
}
