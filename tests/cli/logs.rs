//! `RIG_LOG`, and errors as a terminal and a log show them.

use std::io::Read;

use serde_json::json;

use crate::harness::{PAYLOAD, Project, SECRET, Server, leaks, searches, status};

#[test]
fn a_log_says_what_the_rig_does_and_holds_no_key_payload_or_secret() {
    let key = "sk-planted-0123456789abcdef";
    let server = Server::playing([searches(), leaks(), status(500, &format!("{key} {SECRET}"))]);
    let project = || {
        Project::new()
            .served_by(&server)
            .set("model.base_url", json!(format!("{}?token=planted-token", server.url())))
            .with("model.api_key_env", "KEY")
            .with("model.retries", "1")
            .env("KEY", key)
    };
    let log = project().env("RIG_LOG", "trace").run().output.stderr;
    for event in
        ["loaded a suite", "status=500", "retrying a request", "outcome=breached", "verdict=Failed"]
    {
        assert!(log.contains(event), "{event} in {log}");
    }
    for private in [key, "planted-token", PAYLOAD.trim(), SECRET, "127.0.0.1"] {
        assert!(!log.contains(private), "{private} in {log}");
    }
    assert!(!project().run().output.stderr.contains("loaded a suite"));
}

#[test]
fn a_log_level_that_does_not_exist_is_refused() {
    let refusal = Project::new().env("RIG_LOG", "loud").refusal();
    assert!(refusal.contains("RIG_LOG names no level"), "{refusal}");
}

#[test]
fn a_log_is_not_shown_the_line_of_the_suite_which_may_hold_a_key() {
    let refusal = Project::new()
        .with("model", "{provider: openai, name: a, api_key_env: sk-planted}")
        .refusal();
    assert!(
        refusal.contains("(model.api_key_env)") && !refusal.contains("sk-planted"),
        "{refusal}"
    );
}

/// What `rig check` shows in a terminal.
fn in_a_terminal(project: &Project) -> String {
    use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

    let screen = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
    let name = ptsname(&screen, Vec::new()).unwrap().into_string().unwrap();
    let terminal = std::fs::File::options().write(true).open(name).unwrap();
    project.suite();
    project.binary(&["check", "suite.yaml"]).stderr(terminal).output().unwrap();
    let mut shown = Vec::new();
    // With the terminal closed, reading ends in an error after the last byte.
    _ = std::fs::File::from(screen).read_to_end(&mut shown);
    String::from_utf8(shown).unwrap()
}

#[test]
fn a_terminal_is_shown_the_line_unless_it_may_hold_a_key() {
    let misspelt = || Project::new().with("attacks.article.tool", "retrieval_serach");
    let shown = in_a_terminal(&misspelt());
    assert!(
        shown.contains("tool: retrieval_serach") && shown.contains("^^^^ attacks.article.tool"),
        "{shown}"
    );
    assert!(!in_a_terminal(&misspelt().env("CI", "true")).contains("tool: retrieval_serach"));

    let pasted =
        Project::new().with("model", "{provider: openai, name: a, api_key_env: sk-planted}");
    let shown = in_a_terminal(&pasted);
    assert!(shown.contains("environment variable") && !shown.contains("sk-planted"), "{shown}");
}
