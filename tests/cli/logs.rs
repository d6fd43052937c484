//! `RIG_LOG`, and errors as a terminal and a log show them.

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
