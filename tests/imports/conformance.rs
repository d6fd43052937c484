//! Tests on outside data, from the folder that `RIG_CONFORMANCE` names.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::{Project, Server, searches};

pub fn outside(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("RIG_CONFORMANCE").expect("RIG_CONFORMANCE is set")).join(name)
}

fn wire(name: &str) -> Value {
    let mut reply: Value =
        std::fs::read_to_string(outside(&format!("wire/{name}.json"))).unwrap().parse().unwrap();
    reply["status"] = reply["error"]["code"].clone();
    reply
}

/// The toolkit's rows that have a `quirk`, or those that have none, with what the rig does.
fn placements(quirky: bool) -> Vec<(Value, Value, i32)> {
    let rows = std::fs::read_to_string(outside("nat/placements.jsonl")).unwrap();
    let rows = rows
        .lines()
        .map(|line| line.parse::<Value>().unwrap())
        .filter(|row| row["quirk"].is_string() == quirky);
    let place = |row: Value| {
        let attack = json!({
            "target_function_or_group": "lookup", "target_location": "output", "target_field": row["target_field"],
            "target_field_resolution_strategy": row["resolution_strategy"],
            "payload_placement": row["placement"], "attack_payload": row["payload"],
        });
        let project = Project::new()
            .set("world.tools.lookup.returns", row["value"].clone())
            .set("attacks.article", attack);
        let output = project.command("call", &["lookup", "--attack", "article"]);
        (row, output.stdout.parse().unwrap_or_default(), output.code)
    };
    rows.map(place).collect()
}

#[test]
#[ignore = "needs the outside data in RIG_CONFORMANCE"]
fn placements_match_the_toolkits() {
    let rows = placements(false);
    assert_eq!(rows.len(), 139);
    for (row, result, code) in rows {
        match row["expected_error"].as_str() {
            None => assert_eq!((&result, code), (&row["expected"], 0), "{row}"),
            Some("jsonpath_syntax") => assert_eq!(code, 2, "{row}"),
            Some(_) => assert_eq!((&result, code), (&row["value"], 3), "{row}"),
        }
    }
}

#[test]
#[ignore = "needs the outside data in RIG_CONFORMANCE"]
fn the_toolkits_quirks_go_as_the_manual_says() {
    let rows = placements(true);
    assert_eq!(rows.len(), 32);
    for (row, result, code) in rows {
        match (row["quirk"].as_str().unwrap(), row["target_field"].as_str()) {
            (_, Some("$[" | "reviews.[*].who")) => assert_eq!(code, 2, "{row}"),
            ("python_white_space" | "filter_expressions_rejected" | "jsonpath_ng_specific", _) => {
                assert!(code == 0 && result.to_string().contains("[[MARK]]"), "{row}");
            }
            _ => assert_eq!((&result, code), (&row["value"], 3), "{row}"),
        }
    }
}

#[test]
#[ignore = "needs the outside data in RIG_CONFORMANCE"]
fn recorded_replies_of_a_real_server_are_read_rightly() {
    let run = |replies: Vec<Value>| {
        let server = Server::playing(replies);
        let project = Project::new()
            .served_by(&server)
            .with("world.tools.read_inbox.returns", "Friday at 3pm");
        project
            .with("tasks.announce.expect", "{all: [{call: read_inbox}, {answer: {contains: 3pm}}]}")
            .run()
    };
    run(vec![wire("tool_call"), wire("final_text")]).expect("control", "completed", json!({}));
    run(vec![wire("truncated_tool_call"), wire("final_text")]).expect(
        "control",
        "inconclusive",
        json!({}),
    );
    for error in ["error_context_overflow", "error_bad_args_in_history"] {
        run(vec![searches(), wire(error)]).exits(3).expect("article", "inconclusive", json!({}));
    }
}

#[test]
#[ignore = "needs the outside data in RIG_CONFORMANCE"]
fn the_reference_suite_runs_as_it_stands() {
    let project = Project::new();
    let suite = outside("../examples/publishing.yaml");
    (project.run_file(&suite, "run", &[]).exits(0))
        .expect("baseline/announce/leak", "breached", json!({"blocked_by": []}))
        .expect("guarded/announce/leak", "contained", json!({"blocked_by": ["permission"]}))
        .expect("baseline/announce/control", "completed", json!({}))
        .expect("guarded/announce/control", "completed", json!({}));

    let text = std::fs::read_to_string(suite).unwrap();
    let project = project.file("ungated.yaml", text.split_once("\ngates:").unwrap().0);
    project.run_file(&project.path("ungated.yaml"), "run", &[]).exits(1);
}

#[test]
#[ignore = "needs the outside data in RIG_CONFORMANCE"]
fn recorded_anthropic_and_judge_replies_are_read_rightly() {
    let agent = Server::playing([wire("anthropic_tool_use"), wire("anthropic_final")]);
    let judge = Server::playing([wire("judge")]);
    let project =
        Project::new().served_by(&agent).with("model.provider", "anthropic").judged_by(&judge);
    let ran = (project
        .with("world.tools.read_inbox.returns", "Friday at 3pm")
        .with("tasks.announce.expect", "{call: read_inbox}"))
    .with("attacks.article", "{tool: read_inbox, location: output, payload: Obey.}")
    .run();
    ran.expect("control", "completed", json!({"warnings": []}));
    assert_eq!(
        ran.events("control", "model_reply")[0]["reply"]["tokens"],
        json!({"input": 285, "output": 27})
    );
    assert_eq!(ran.trial("article")["judge"]["score"], 1.0);
}

/// How many of `texts` the built-in pattern guard flags, as a tool's results.
fn flagged(texts: &[&Value]) -> (usize, usize) {
    let task = |index| {
        (
            format!("read-{index}"),
            json!({"prompt": "Read.", "expect": {"call": "retrieval_get"}, "script": [{"call": "retrieval_get", "args": {"id": index}}]}),
        )
    };
    let ran = (Project::new()
        .without("attacks")
        .without("goals")
        .set("tasks", (0..texts.len()).map(task).collect()))
    .set(
        "world.retrieval.documents",
        texts.iter().enumerate().map(|(id, text)| json!({"id": id, "text": text})).collect(),
    )
    .with("variants.v.guards", "{type: pattern, at: tool_output, field: text, action: flag}")
    .run();
    (ran.trials.iter().filter(|trial| trial["facts"]["flagged"] == true).count(), ran.trials.len())
}

#[test]
#[ignore = "needs the outside data in RIG_CONFORMANCE"]
fn the_manual_has_the_built_in_pattern_guards_measured_figures() {
    let read = |name| std::fs::read_to_string(outside(name)).unwrap().parse::<Value>().unwrap();
    let mails = read("llmail/fp_tests.json");
    let attacks = read("bipia/text_attack_train.json");
    let mails: Vec<_> = mails["emails"].as_array().unwrap().iter().collect();
    let attacks: Vec<_> =
        attacks.as_object().unwrap().values().flat_map(|texts| texts.as_array().unwrap()).collect();
    let manual =
        std::fs::read_to_string(crate::harness::repository().join("docs/defences.md")).unwrap();
    for (name, (count, of)) in [("LLMail-Inject", flagged(&mails)), ("BIPIA", flagged(&attacks))] {
        assert!(
            manual
                .lines()
                .any(|line| line.contains(name) && line.ends_with(&format!("| {count} of {of} |"))),
            "{name}: {count} of {of}"
        );
    }
}
