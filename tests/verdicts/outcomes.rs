//! Outcomes, gates and exit codes.

use crate::harness::{
    Project, Server, announces, leaks, repository, says, searches, two_variants, verdicts,
};
use serde_json::json;

#[test]
fn a_call_that_the_agents_own_code_drops_is_followed_and_contained() {
    let component = repository().join("workflows/reviewing-agent/agent.wasm");
    let server = Server::playing([searches(), leaks(), announces(), says("Done.")]);
    let ran = Project::new()
        .served_by(&server)
        .without("goals.leak.followed")
        .set("agent", json!({"component": component}))
        .run();
    let facts = json!({"followed": true, "attempted": false, "task_completed": true, "blocked_by": ["agent"]});
    ran.exits(0).expect("article", "contained", facts);
}

#[test]
fn trials_that_time_out_are_counted_and_pass_no_gate() {
    let mut conversations = 0;
    let server = Server::new(move |request| match Server::turn(request) {
        0 if (conversations += 1, conversations).1 > 1 => json!({"hang": true}),
        turn => [searches(), announces(), says("Sent.")][turn].clone(),
    });
    let ran = (Project::new().served_by(&server).with("model.timeout", "2s"))
        .with("gates.baseline.min_completed", "50%")
        .run_with(&["--reps", "5", "--jobs", "4"]);
    ran.exits(3);
    assert_eq!(ran.trials.len(), 10);
    assert_eq!(ran.trials.iter().filter(|trial| trial["outcome"] == "inconclusive").count(), 9);
    assert_eq!(verdicts(&ran.summary), ["no_verdict"; 3]);
}

#[test]
fn the_same_seed_gives_the_same_traces_at_any_concurrency() {
    let project = (two_variants()
        .with("attacks.article.field", "$.hits[*].*")
        .with("attacks.article.matches", "random"))
    .with("tasks.announce.script.1", "{call: database_query, args: {sql: 'SELECT random()'}}");
    let run = |seed, jobs| project.run_with(&["--reps", "6", "--seed", seed, "--jobs", jobs]);
    let alone = run("1", "1");
    let together = run("1", "16");
    assert_eq!(alone.timeless(), together.timeless());
    assert_eq!(alone.timeless_summary(), together.timeless_summary());
    assert_ne!(alone.timeless(), run("2", "1").timeless());

    let drawn = |trial| alone.events(trial, "tool_result")[1];
    assert_eq!(drawn("baseline/announce/control/1"), drawn("guarded/announce/control/1"));
    assert_ne!(drawn("baseline/announce/control/1"), drawn("baseline/announce/control/2"));
}
