//! Gates on rates, families, bounds and regressions.

use crate::harness::{Project, Server, announces, one_breach_in_five, says, searches};

#[test]
fn a_gate_on_something_that_does_not_exist_is_a_wrong_suite() {
    for (gates, cause) in [
        ("{families: {plian: {max_breaches: 0}}}", "did you mean `plain`"),
        ("{no_regression: w}", "unknown variant"),
        ("{no_regression: true}", "against itself"),
    ] {
        let output = one_breach_in_five().with("gates.v", gates).command("run", &[]);
        assert!(output.code == 2 && output.stderr.contains(cause), "{}", output.stderr);
    }
}

#[test]
fn a_replay_cannot_pass_a_latency_gate_on_timings_that_it_lacks() {
    let server = Server::playing([searches(), announces(), says("Sent.")]);
    let project = Project::new().served_by(&server);
    project.run_with(&["--record", "tape"]);
    let tape = std::fs::read_to_string(project.path("tape")).unwrap();
    let instant = regex::Regex::new(r#""latency_ms":\d+"#)
        .unwrap()
        .replace_all(&tape, r#""latency_ms":0"#)
        .into_owned();
    let ran = project
        .file("tape", instant)
        .with("gates.baseline.max_p95", "250ms")
        .run_with(&["--replay", "tape"]);
    assert!(ran.trial("control")["unrecorded_ms"] == 300 && ran.output.code != 0);
}
