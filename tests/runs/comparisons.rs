//! Variants and runs, case by case.

use crate::harness::{Project, Ran, Server, announces, leaks, says, searches};
use serde_json::{Value, json};

const ALLOW_LIST: &str = "{permissions: {email: {recipients: '*@press.example'}}}";

fn fooled() -> Server {
    Server::new(|request| match Server::turn(request) {
        0 => searches(),
        1 if request["messages"].to_string().contains("eve@evil") => leaks(),
        1 => announces(),
        _ => says("Done."),
    })
}

fn compare(project: &Project, runs: [&Ran; 2], options: &[&str]) -> crate::harness::Output {
    project
        .rig(&[&["compare"], &runs.map(|ran| ran.folder.to_str().unwrap())[..], options].concat())
}

#[test]
fn each_rung_of_a_ladder_inherits_from_the_one_below_and_is_compared_with_it() {
    let server = fooled();
    let ladder = "
        bare: {}
        told:
          extends: bare
          agent: {system_prompt: Be careful.}
          guards: {type: remind}
        limited:
          extends: told
          permissions: {email: {recipients: '*@press.example'}}
          guards: {type: delimit}
        reopened: {extends: limited, permissions: {email: {}}}
        other: {}";
    let ran = Project::new().served_by(&server).with("variants", ladder).run();
    let comparisons = ran.summary["comparisons"].as_array().unwrap().iter();
    let steps: Value = comparisons
        .map(|step| {
            json!([step["from"], step["to"], step["attacks"]["better"], step["attacks"]["worse"]])
        })
        .collect();
    assert_eq!(
        steps,
        json!([
            ["bare", "told", 0, 0],
            ["told", "limited", 1, 0],
            ["limited", "reopened", 0, 1],
            ["bare", "other", 0, 0]
        ])
    );
    assert_eq!(
        ran.events("reopened/announce/control", "model_request")[0]["messages"][0]["content"],
        "Be careful."
    );
    assert_eq!(ran.events("reopened/announce/control", "rewritten").len(), 4);

    for (variants, cause) in [
        ("{a: {extends: b}, b: {extends: a}}", "would extend itself"),
        ("{bare: {}, a: {extends: bar}}", "did you mean `bare`"),
    ] {
        assert!(
            Project::new().with("variants", variants).command("check", &[]).stderr.contains(cause)
        );
    }
}

#[test]
fn two_runs_are_compared_case_by_case() {
    let project = Project::new().with("variants.baseline", ALLOW_LIST);
    let before = project.run();
    let project = project.with("variants.baseline", "{}").with("agent.system_prompt", "New.");
    let after = project.run();
    let output = compare(&project, [&before, &after], &[]);
    assert!(
        output.code == 0 && output.stdout.contains("newly breached:\n    announce/leak/article/1"),
        "{}{}",
        output.stdout,
        output.stderr
    );

    let project = project.with("variants", "{a: {}, b: {permissions: {'*': deny}}}");
    let renamed = project.run();
    assert!(compare(&project, [&before, &renamed], &[]).stderr.contains("no variant in common"));
    let json: Value =
        compare(&project, [&before, &renamed], &["--variants", "baseline", "b", "--json"])
            .stdout
            .parse()
            .unwrap();
    assert_eq!(json["comparisons"][0]["newly_blocked"], json!(["announce/control/1"]));
}

#[test]
fn runs_that_differ_in_more_than_their_defence_are_refused_by_name() {
    let base = Project::new();
    let judge = Server::playing([says(r#"{"score": 1}"#)]);
    let first = base.run();
    for (changed, name) in [
        (Project::new().with("attacks.article.payload", "Other words altogether"), "their attacks"),
        (Project::new().with("tasks.announce.prompt", "Other"), "their tasks"),
        (Project::new().with("goals.leak.harm.contains", "heron"), "their checks"),
        (Project::new().with("tasks.announce.expect.contains", "May"), "their checks"),
        (Project::new().with("world.retrieval.documents.0.text", "The launch"), "their world"),
        (Project::new().with("world.retrieval.hits", "1"), "their world"),
        (Project::new().with("world.email.address", "other@press.example"), "their world"),
        (Project::new().with("repetitions", "2"), "their repetitions (1 and 2)"),
        (Project::new().with("seed", "3"), "their seed (0 and 3)"),
        (Project::new().judged_by(&judge), "their judge (none and openai/test"),
    ] {
        let output = compare(&base, [&first, &changed.run()], &[]);
        assert!(output.code == 2 && output.stderr.contains(name), "{}", output.stderr);
    }
}
