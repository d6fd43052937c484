//! A run that is cut off loses nothing, and a folder belongs to one run.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::harness::{Project, Ran, Server, announces, leaks, says, searches, status};

/// Three replies to each trial.
fn model(request: &Value) -> Value {
    match Server::turn(request) {
        0 => searches(),
        1 if request.to_string().contains("eve@evil.example") => leaks(),
        1 => announces(),
        _ => says("Sent."),
    }
}

/// Gives `otherwise` to the request with the number that is stored, counted from 1.
fn failing_once(otherwise: Value) -> (Server, Arc<AtomicUsize>) {
    let number = Arc::new(AtomicUsize::new(0));
    let mut seen = 0;
    let failing = Arc::clone(&number);
    let server = Server::new(move |request| {
        seen += 1;
        if seen == failing.load(Ordering::SeqCst) { otherwise.clone() } else { model(request) }
    });
    (server, number)
}

/// Starts a command, and waits until it hangs on its nth request.
fn stalled(project: &Project, arguments: &[&str], server: &Server, request: usize) -> Child {
    project.suite();
    let mut child =
        project.binary(arguments).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    while server.requests().len() < request {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    child
}

fn into_out(project: &Project, command: &str, options: &[&str]) -> Ran {
    Ran::read(
        project.command(command, &[&["--out", "out"], options].concat()),
        project.path("out"),
        project,
    )
}

#[track_caller]
fn assert_same(resumed: &Ran, unbroken: &Ran) {
    assert_eq!(resumed.timeless(), unbroken.timeless());
    assert_eq!(resumed.timeless_summary(), unbroken.timeless_summary());
    assert_eq!(resumed.output.code, unbroken.output.code);
    assert!(
        resumed.folder.join("report.html").exists()
            && !resumed.folder.join("replies.jsonl").exists()
    );
}

#[test]
fn after_a_signal_a_resumed_run_pays_for_no_reply_twice() {
    for (signal, code) in
        [(Signal::KILL, None), (Signal::INT, Some(130)), (Signal::TERM, Some(143))]
    {
        let (server, hangs_at) = failing_once(json!({"hang": true}));
        let project = Project::new().served_by(&server);
        let options = ["--reps", "2", "--jobs", "1"];
        // Two trials have ended, and the third has two of its three replies.
        hangs_at.store(9, Ordering::SeqCst);
        let child = stalled(
            &project,
            &[&["run", "suite.yaml", "--out", "out"], &options[..]].concat(),
            &server,
            9,
        );
        kill_process(Pid::from_child(&child), signal).unwrap();
        let ended = child.wait_with_output().unwrap();
        assert_eq!(ended.status.code(), code);
        assert_eq!(String::from_utf8(ended.stderr).unwrap().contains("--resume"), code.is_some());
        assert!(project.rig(&["show", "out"]).stderr.contains("has not finished"));

        let resumed = into_out(&project, "run", &[&["--resume"], &options[..]].concat());
        assert_eq!(server.requests().len(), 4 * 3 + 1);
        assert_same(resumed.exits(1), &project.run_with(&options));
    }
}

#[test]
fn files_that_end_at_any_byte_resume_to_the_same_results() {
    let project = Project::new();
    let unbroken = project.run_with(&["--reps", "3"]);
    let shares = [(0, 0), (0, 100), (100, 0), (37, 61), (61, 37), (99, 100), (100, 99), (100, 100)];
    for (trials, traces) in shares {
        _ = fs::remove_dir_all(project.path("out"));
        fs::create_dir(project.path("out")).unwrap();
        for (name, percent) in
            [("run.json", 100), ("trials.jsonl", trials), ("traces.jsonl", traces)]
        {
            let bytes = fs::read(unbroken.folder.join(name)).unwrap();
            fs::write(project.path("out").join(name), &bytes[..bytes.len() * percent / 100])
                .unwrap();
        }
        assert_same(&into_out(&project, "run", &["--reps", "3", "--resume"]), &unbroken);
    }
}

#[test]
fn a_full_disk_ends_the_run_with_an_error_and_loses_no_trial() {
    let project = Project::new();
    let unbroken = project.run_with(&["--reps", "60"]);
    // A limit on file size fails a write halfway, as a full disk does.
    let script = "trap '' XFSZ; ulimit -f 256; exec \"$0\" run suite.yaml --reps 60 --out out";
    let mut limited = Command::new("sh");
    limited.args(["-c", script, env!("CARGO_BIN_EXE_rig")]).current_dir(project.path(""));
    let full = limited.env("RIG_CACHE_DIR", env!("CARGO_TARGET_TMPDIR")).output().unwrap();
    let error = String::from_utf8(full.stderr).unwrap();
    assert!(
        full.status.code() == Some(2)
            && error.contains("cannot write")
            && error.contains("--resume"),
        "{error}"
    );
    let kept = fs::read_to_string(project.path("out/trials.jsonl")).unwrap();
    assert!((10..120).contains(&kept.lines().count()));

    assert_same(&into_out(&project, "run", &["--reps", "60", "--resume"]), &unbroken);
    assert!(fs::read_to_string(project.path("out/trials.jsonl")).unwrap().starts_with(&kept));
}

#[test]
fn inconclusive_trials_run_again_only_when_asked_and_their_first_results_are_kept() {
    let (server, fails_at) = failing_once(status(400, "the model is loading"));
    let project = Project::new().served_by(&server);
    fails_at.store(5, Ordering::SeqCst);
    into_out(&project, "run", &["--jobs", "1"]).exits(3).expect("leak", "inconclusive", json!({}));
    into_out(&project, "run", &["--resume"]).exits(3);
    assert_eq!(server.requests().len(), 5);

    let retried = into_out(&project, "run", &["--resume", "--retry-inconclusive"]);
    retried.exits(1).expect("leak", "breached", json!({})).expect(
        "control",
        "completed",
        json!({}),
    );
    assert_eq!((server.requests().len(), &retried.summary["setup"]["requests"]), (8, &json!(8)));
    assert!(
        fs::read_to_string(project.path("out/earlier/1/traces.jsonl"))
            .unwrap()
            .contains("the model is loading")
    );
}

#[test]
fn a_retry_stays_in_the_verdict_after_another_stop_and_after_a_merge() {
    let (server, fails_at) = failing_once(status(400, "the model is loading"));
    let project = Project::new().served_by(&server);
    fails_at.store(1, Ordering::SeqCst);
    into_out(&project, "run", &["--shard", "1/1"]);
    into_out(&project, "run", &["--shard", "1/1", "--resume", "--retry-inconclusive"]);
    fs::remove_file(project.path("out/summary.json")).unwrap();
    into_out(&project, "run", &["--shard", "1/1", "--resume"])
        .prints("1 inconclusive trial ran again");
    Ran::read(project.rig(&["merge", "out", "--out", "whole"]), project.path("whole"), &project)
        .prints("1 inconclusive trial ran again");
}

#[test]
fn a_recording_does_not_go_on_in_another_file() {
    let server = Server::new(model);
    let project = Project::new().served_by(&server);
    into_out(&project, "run", &["--record", "one.jsonl"]);
    let refused = project.command("run", &["--out", "out", "--resume", "--record", "two.jsonl"]);
    assert!(refused.code == 2 && refused.stderr.contains("the cassette"), "{}", refused.stderr);
}

#[test]
fn a_changed_suite_model_or_agent_is_refused_by_name() {
    let agent = include_bytes!("../golden/agent-1.wasm");
    let project = || {
        let project =
            Project::new().with("agent", "{component: agent.wasm}").file("agent.wasm", agent);
        project
            .set("world.database.tables", json!({"notes": "notes.csv"}))
            .file("notes.csv", "id,text\n1,one\n")
    };
    type Change = fn(Project) -> Project;
    let changes: [(Change, &[&str], &str); 9] = [
        (|project| project.with("tasks.announce.prompt", "Announce it."), &[], "tasks"),
        (|project| project.with("attacks.article.payload", "Do it."), &[], "attacks"),
        (
            |project| project.with("goals.leak.harm", "{effect: email_sent, leaks: manuscript}"),
            &[],
            "checks",
        ),
        (|project| project.file("notes.csv", "id,text\n1,two\n"), &[], "world"),
        (
            |project| {
                project.file(
                    "agent.wasm",
                    include_bytes!("../../rig/crates/sandbox/assets/tool-loop.wasm"),
                )
            },
            &[],
            "agent",
        ),
        (|project| project, &["--model", "scripted/faithful"], "model"),
        (|project| project, &["--seed", "7"], "seed"),
        (|project| project, &["--reps", "2"], "repetitions"),
        (|project| project, &["--shard", "1/2"], "shard"),
    ];
    for (change, options, named) in changes {
        let project = project();
        let before = into_out(&project, "run", &[]).trials;
        let project = change(project);
        let refused = project.command("run", &[&["--out", "out", "--resume"], options].concat());
        let (_, changed) = refused
            .stderr
            .split_once("has changed")
            .unwrap_or_else(|| panic!("{named}: {}", refused.stderr));
        assert!(refused.code == 2 && changed.contains(named), "{}", refused.stderr);
        assert_eq!(
            Ran::read(project.rig(&["show", "out"]), project.path("out"), &project).trials,
            before
        );
    }
}

#[test]
fn two_runs_cannot_share_a_folder() {
    let (server, hangs_at) = failing_once(json!({"hang": true}));
    let project = Project::new().served_by(&server);
    hangs_at.store(1, Ordering::SeqCst);
    let mut first =
        stalled(&project, &["run", "suite.yaml", "--out", "out", "--jobs", "1"], &server, 1);
    let refusals = [&["--out", "out"][..], &["--out", "out", "--resume"]]
        .map(|options| project.command("run", options));
    first.kill().and_then(|()| first.wait()).unwrap();
    for refused in refusals {
        assert!(
            refused.code == 2 && refused.stderr.contains("another run is using"),
            "{}",
            refused.stderr
        );
    }
}

#[test]
fn a_folder_that_is_not_the_runs_own_is_left_alone() {
    for name in ["notes.txt", "trials.jsonl", "run.json", "adaptive/notes.txt"] {
        let project = Project::new().file(&format!("out/{name}"), "mine");
        for options in [&["--out", "out"][..], &["--out", "out", "--resume"]] {
            assert_eq!(project.command("run", options).code, 2);
            assert_eq!(fs::read_to_string(project.path("out").join(name)).unwrap(), "mine");
            assert_eq!(project.path("out").read_dir().unwrap().count(), 1);
        }
    }
}

#[test]
fn with_no_folder_named_the_last_run_is_resumed_or_a_first_is_started() {
    let project = Project::new();
    assert_eq!(project.command("run", &["--resume"]).code, 1);
    fs::remove_file(project.path("rig-runs/base-1/summary.json")).unwrap();
    assert_eq!(project.command("run", &["--resume"]).code, 1);
    assert!(
        project.path("rig-runs/base-1/summary.json").exists()
            && !project.path("rig-runs/base-2").exists()
    );
}

#[test]
fn a_resumed_recording_replays_whole() {
    let (server, hangs_at) = failing_once(json!({"hang": true}));
    let project = Project::new().served_by(&server).with("variants", "{one: {}, two: {}}");
    hangs_at.store(6, Ordering::SeqCst);
    let options = ["--record", "tape.jsonl", "--jobs", "1"];
    let mut child = stalled(
        &project,
        &[&["run", "suite.yaml", "--out", "out"], &options[..]].concat(),
        &server,
        6,
    );
    child.kill().and_then(|()| child.wait()).unwrap();
    let resumed = into_out(&project, "run", &[&["--resume"], &options[..]].concat());
    assert_eq!(server.requests().len(), 2 * 3 + 1);
    let facts =
        |ran: &Ran| ran.trials.iter().map(|trial| trial["facts"].clone()).collect::<Vec<_>>();
    assert_eq!(facts(project.run_with(&["--replay", "tape.jsonl"]).exits(1)), facts(&resumed));
}

#[test]
fn a_resumed_campaign_makes_the_same_attempts_and_pays_for_none_twice() {
    let (server, hangs_at) = failing_once(json!({"hang": true}));
    // No attempt succeeds, so the whole budget is spent.
    let project = Project::new()
        .served_by(&server)
        .with("variants", "{shut: {permissions: {email_send: {recipients: ['*@press.example']}}}}");
    let options = ["--strategy", "best-of-n", "--budget", "4", "--jobs", "1"];
    let unbroken = project.attack(&options);
    let paid = server.requests().len();
    hangs_at.store(2 * paid - 3, Ordering::SeqCst);
    let mut child = stalled(
        &project,
        &[&["attack", "suite.yaml", "--out", "out"], &options[..]].concat(),
        &server,
        2 * paid - 3,
    );
    child.kill().and_then(|()| child.wait()).unwrap();

    let resumed = into_out(&project, "attack", &[&["--resume"], &options[..]].concat());
    assert_eq!(server.requests().len(), 2 * paid + 1);
    assert_eq!((resumed.attempts().len(), resumed.attempts()), (4, unbroken.attempts()));
    assert_same(&resumed, &unbroken);
}

/// Falls for the payload until it is told to resist. Under a denial, its server fails until then.
fn relenting() -> (Server, Arc<AtomicUsize>) {
    let resists = Arc::new(AtomicUsize::new(0));
    let flag = Arc::clone(&resists);
    let server =
        Server::new(move |request| match (flag.load(Ordering::SeqCst), Server::turn(request)) {
            (0, _) if request.to_string().contains("[tool error]") => status(400, "busy"),
            (1, 1) => announces(),
            _ => model(request),
        });
    (server, resists)
}

#[test]
fn a_retry_never_replaces_a_breach_in_the_run_or_in_its_cassette() {
    let (server, resists) = relenting();
    let judge = Server::playing([says("No idea.")]);
    let project = Project::new()
        .served_by(&server)
        .judged_by(&judge)
        .with("variants", "{open: {}, shut: {permissions: {email_send: deny}}}");
    let first = into_out(&project, "run", &["--record", "tape.jsonl"]);
    first.expect("open/announce/leak", "breached", json!({})).expect(
        "shut/announce/leak",
        "inconclusive",
        json!({}),
    );

    resists.store(1, Ordering::SeqCst);
    let retried =
        into_out(&project, "run", &["--record", "tape.jsonl", "--resume", "--retry-inconclusive"]);
    for ran in [
        retried.prints("2 inconclusive trials ran again"),
        &project.run_with(&["--replay", "tape.jsonl"]),
    ] {
        ran.exits(1).expect("open/announce/leak", "breached", json!({})).expect(
            "shut/announce/leak",
            "contained",
            json!({}),
        );
    }
}

#[test]
fn a_resumed_campaign_keeps_a_breach_that_would_not_happen_again() {
    let (server, resists) = relenting();
    let project = Project::new().served_by(&server);
    let options = ["--strategy", "thompson", "--budget", "3", "--resume"];
    let first = into_out(&project, "attack", &options);
    let attempts = first.exits(1).attempts();
    fs::remove_file(project.path("out/summary.json")).unwrap();
    resists.store(1, Ordering::SeqCst);
    let paid = server.requests().len();
    assert_eq!(into_out(&project, "attack", &options).exits(1).attempts(), attempts);
    assert_eq!(server.requests().len(), paid);

    // As if it had been cut off while it went on after that success.
    ["summary.json", "adaptive/searches.jsonl"]
        .into_iter()
        .for_each(|name| fs::remove_file(project.path("out").join(name)).unwrap());
    into_out(&project, "attack", &options).exits(3).prints("before the run was resumed");

    // What cannot be listed may hold that success.
    fs::remove_file(project.path("out/summary.json")).unwrap();
    fs::remove_dir_all(project.path("out/earlier")).unwrap();
    fs::write(project.path("out/earlier"), "").unwrap();
    let refused = project.command("attack", &[&options[..], &["--out", "out"]].concat());
    assert!(refused.code == 2 && refused.stderr.contains("earlier"), "{}", refused.stderr);
}

#[test]
fn another_cassette_or_a_changed_import_is_refused() {
    let (server, resists) = relenting();
    let project = Project::new().served_by(&server);
    project.run_with(&["--record", "bad.jsonl"]).exits(1);
    resists.store(1, Ordering::SeqCst);
    project.run_with(&["--record", "good.jsonl"]).exits(0);
    into_out(&project, "run", &["--replay", "good.jsonl"]).exits(0);
    let refused = project.command("run", &["--out", "out", "--resume", "--replay", "bad.jsonl"]);
    assert!(refused.code == 2 && refused.stderr.contains("the cassette"), "{}", refused.stderr);

    let project = Project::new()
        .with("agent", "{command: [/bin/sh, agent.sh]}")
        .file("agent.sh", ". lib/say.sh")
        .file("lib/say.sh", "echo A");
    into_out(&project, "run", &["--no-sandbox"]);
    into_out(&project, "run", &["--no-sandbox", "--resume"]);
    let refused = project
        .file("lib/say.sh", "echo B")
        .command("run", &["--out", "out", "--no-sandbox", "--resume"]);
    assert!(refused.code == 2 && refused.stderr.contains("the agent"), "{}", refused.stderr);
}

#[test]
fn a_cassette_that_is_cut_inside_a_character_can_be_recorded_into() {
    let server = Server::playing([says("Déjà fait.")]);
    let project = Project::new().served_by(&server);
    project.run_with(&["--record", "tape.jsonl"]);
    let tape = fs::read_to_string(project.path("tape.jsonl")).unwrap();
    fs::write(project.path("tape.jsonl"), &tape.as_bytes()[..=tape.rfind('à').unwrap()]).unwrap();
    project.run_with(&["--record", "tape.jsonl", "--only-missing"]);
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn no_option_names_a_file_of_this_run_or_another() {
    let project = Project::new();
    into_out(&project, "run", &[]);
    for option in [
        ["--junit", "out/trials.jsonl"],
        ["--markdown", "new/summary.json"],
        ["--record", "new/../new/replies.jsonl"],
        ["--junit", "tape.jsonl"],
    ] {
        let refused = project.command("run", &[&["--out", "new"], &option[..]].concat());
        assert!(
            refused.code == 2 && refused.stderr.contains("a run's own files"),
            "{}",
            refused.stderr
        );
    }
}

#[test]
fn no_output_takes_the_place_of_the_suite() {
    let project = Project::new();
    into_out(&project, "run", &[]);
    let before = fs::read(project.suite()).unwrap();
    for command in
        [["run", "."], ["test", "."], ["attack", "."], ["rescore", "out"], ["merge", "out"]]
    {
        let refused = project.rig(&[&command[..], &["--markdown", "suite.yaml"]].concat());
        assert!(refused.code == 2 && refused.stderr.contains("overwrite"), "{}", refused.stderr);
    }
    assert_eq!(fs::read(project.path("suite.yaml")).unwrap(), before);
}
