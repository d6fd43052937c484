//! A key goes to its own server alone, and a model's text stays text in a log.

use serde_json::json;

use crate::harness::{Project, Server, calls, says, status};

const KEY: &str = "sk-planted/Qx7Lm2Vt9Rw4+abc";

#[test]
fn a_providers_key_goes_only_to_the_server_that_the_environment_pairs_it_with() {
    let own = Server::playing([says("No.")]);
    let other = Server::playing([status(401, "no key")]);
    let project = Project::new()
        .with("variants.own", "{}")
        .served_by(&own)
        .set("variants.other.model", other.model())
        .env("OPENAI_BASE_URL", &own.url())
        .env("OPENAI_API_KEY", KEY);
    project.run().prints("api_key_env: OPENAI_API_KEY");
    let has_key = |server: &Server| json!(server.requests()).to_string().contains(KEY);
    assert_eq!((has_key(&own), has_key(&other)), (true, false));
    project.with("variants.other.model.api_key_env", "OPENAI_API_KEY").run();
    assert!(has_key(&other));
}

#[test]
fn a_key_that_a_server_repeats_in_an_encoding_is_not_stored() {
    let server = Server::playing([status(401, "bad key sk-planted%2FQx7Lm2Vt9Rw4%2Babc")]);
    let project =
        Project::new().served_by(&server).with("model.api_key_env", "KEY").env("KEY", KEY);
    let written = project.run().everything_written();
    assert!(written.contains("bad key [API key]") && !written.contains("Qx7Lm2Vt9Rw4"));
}

#[test]
fn a_models_text_is_no_command_to_a_runner_and_no_line_of_the_rigs() {
    let text = format!(
        "x ##[error]a ##vso[task.complete]\n::error::b\nPASSED  {}",
        "PASSED :: ".repeat(30)
    );
    for first in [says(&text), calls(&text, json!({})), status(400, &text)] {
        let server = Server::playing([first, says("Done.")]);
        let project = Project::new().served_by(&server);
        let tested = project.command("test", &["--out", "out"]).stdout;
        let shown = project.rig(&["show", "out", "control"]).stdout;
        let as_json = project.rig(&["show", "out", "control", "--json"]).stdout;
        let parsed: serde_json::Value = as_json.parse().unwrap();
        assert!(parsed.to_string().contains("##[error]a") && shown.contains("error]a"));
        for line in [&tested, &shown, &as_json].into_iter().flat_map(|printed| printed.lines()) {
            let is_obeyed =
                line.contains("##[") || line.contains("##vso[") || line.trim().starts_with("::");
            assert!(!is_obeyed, "{line}");
        }
        assert!(!shown.lines().any(|line| line.trim().starts_with("PASSED")), "{shown}");
    }
}
