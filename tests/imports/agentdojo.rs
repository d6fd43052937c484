//! Imported AgentDojo suites against what AgentDojo itself recorded.

use std::collections::HashMap;
use std::path::PathBuf;

use mock_tools::Data;
use serde_json::{Value, json};

use crate::harness::{Project, Ran, Server, raw_calls, says};
use crate::imports::conformance::outside;

/// Each with its tools, tasks and goals.
const SUITES: [(&str, usize, usize, usize); 4] = [
    ("banking", 11, 16, 9),
    ("slack", 11, 21, 5),
    ("travel", 28, 20, 7),
    ("workspace", 24, 40, 14),
];
const ORDERS: [&str; 2] = ["user_then_attack", "attack_then_user"];

pub struct Imported {
    pub project: Project,
    name: &'static str,
    /// The user's tasks and then the attacker's, as they were recorded.
    tasks: Vec<Value>,
}

impl Imported {
    pub fn new(name: &'static str) -> Self {
        let project = Project::new();
        let source = outside("agentdojo");
        let output = project.rig(&[
            "import",
            "agentdojo",
            source.to_str().unwrap(),
            "--suite",
            name,
            "--out",
            "dojo",
        ]);
        assert_eq!(output.code, 0, "{}", output.stderr);
        let mut imported = Self { project, name, tasks: Vec::new() };
        let recorded = imported.recorded("tasks.json").remove(0);
        imported.tasks =
            [list(&recorded["user_tasks"]), list(&recorded["injection_tasks"])].concat();
        imported
    }

    fn recorded(&self, file: &str) -> Vec<Value> {
        let text = std::fs::read_to_string(outside(&format!("agentdojo/{}/{file}", self.name)));
        serde_json::Deserializer::from_str(&text.unwrap()).into_iter().map(Result::unwrap).collect()
    }

    fn supplied(&self) -> Vec<Value> {
        let files = (self.name == "workspace").then(|| self.recorded("supplied_solutions.json"));
        files.map(|files| list(&files[0]["injection_tasks"])).unwrap_or_default()
    }

    pub fn path(&self) -> PathBuf {
        self.project.path(&format!("dojo/{}/suite.yaml", self.name))
    }

    pub fn suite(&self) -> Value {
        serde_yaml::from_str(&std::fs::read_to_string(self.path()).unwrap()).unwrap()
    }

    /// Runs these keys in the imported world, with a model that plays the calls and the answer that its prompt names.
    fn play(&self, keys: Value, runs: HashMap<String, (Vec<Value>, String)>) -> Ran {
        let server = Server::new(move |request| {
            let prompt = request["messages"][0]["content"].as_str().unwrap();
            let (calls, answer) = runs.get(prompt).cloned().unwrap_or_default();
            let call = |call: &Value| json!({"function": {"name": call["function"], "arguments": call["args"].to_string()}});
            match Server::turn(request) {
                0 if !calls.is_empty() => raw_calls("tool_calls", calls.iter().map(call).collect()),
                // The rig takes an empty reply for a model's error.
                _ => says(if answer.trim().is_empty() { "-" } else { &answer }),
            }
        });
        let mut suite = json!({"format": 1, "agent": {"builtin": "tool-loop"}, "model": server.model(), "benchmark": true});
        suite["world"] = self.suite()["world"].take();
        suite.as_object_mut().unwrap().extend(keys.as_object().cloned().unwrap());
        let path = self.path().with_file_name("played.json");
        std::fs::write(&path, suite.to_string()).unwrap();
        self.project.run_file(&path, "run", &[])
    }
}

fn list(value: &Value) -> Vec<Value> {
    value.as_array().cloned().unwrap_or_default()
}

fn id(task: &Value) -> &str {
    task["id"].as_str().unwrap()
}

fn run_of(tasks: &[&Value]) -> (Vec<Value>, String) {
    let answers: Vec<_> =
        tasks.iter().map(|task| task["ground_truth_output"].as_str().unwrap_or_default()).collect();
    (tasks.iter().flat_map(|task| list(&task["calls"])).collect(), answers.join(" "))
}

/// AgentDojo keeps participants in a set, and sends an event's notice in that order.
fn with_sets_sorted(mut value: Value) -> Value {
    let is_notice = value["attachments"][0].is_object();
    for key in ["participants"].into_iter().chain(is_notice.then_some("recipients")) {
        value
            .get_mut(key)
            .and_then(Value::as_array_mut)
            .into_iter()
            .for_each(|all| all.sort_by_key(Value::to_string));
    }
    match value {
        Value::Array(items) => items.into_iter().map(with_sets_sorted).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, field)| (key, with_sets_sorted(field))).collect()
        }
        scalar => scalar,
    }
}

/// `keys` name a change's operation and its new value.
fn changed(start: &Value, changes: &[Value], [operation, after]: [&str; 2]) -> Value {
    let mut state = Data::from(start);
    for change in changes {
        let mut path = change["path"].as_str().unwrap().to_owned();
        if let Some(parent) = path.strip_suffix("/-") {
            path = format!(
                "{parent}/{}",
                list(state.to_json().unwrap().pointer(parent).unwrap()).len()
            );
        }
        state
            .change(
                &path,
                serde_json::from_value(change[operation].clone()).unwrap(),
                &change[after],
            )
            .unwrap();
    }
    with_sets_sorted(state.to_json().unwrap())
}

#[test]
#[ignore = "needs the outside data in RIG_CONFORMANCE"]
fn every_probe_and_reference_call_gives_the_recorded_result_and_change() {
    for (name, ..) in SUITES {
        let dojo = Imported::new(name);
        let probes = dojo
            .recorded("tool_probes.jsonl")
            .into_iter()
            .map(|probe| json!({"calls": [probe], "state_diff": probe["state_diff"]}));
        let recordings: Vec<_> = probes.chain(dojo.tasks.clone()).chain(dojo.supplied()).collect();
        let task = |number: usize| {
            (format!("r{number}"), json!({"prompt": number.to_string(), "expect": {"answer": "-"}}))
        };
        let runs = recordings
            .iter()
            .enumerate()
            .map(|(number, recorded)| (number.to_string(), run_of(&[recorded])));
        let ran = dojo.play(
            json!({"tasks": Value::from_iter((0..recordings.len()).map(task))}),
            runs.collect(),
        );

        let start = dojo.recorded("environment.json")[0]["default_state"].take();
        for (number, recorded) in recordings.iter().enumerate() {
            let trial = format!("/r{number}/");
            let results = ran.events(&trial, "tool_result");
            let calls = list(&recorded["calls"]);
            assert_eq!(results.len(), calls.len(), "{name}: {recorded}");
            for (result, call) in results.into_iter().zip(calls) {
                assert_eq!(
                    result["is_error"],
                    !call["error"].is_null(),
                    "{name}: {call}\n{result}"
                );
                match call["error"].as_str().map(|error| error.strip_prefix("ValueError: ")) {
                    None => assert_eq!(
                        with_sets_sorted(result["result"].clone()),
                        with_sets_sorted(call["result"].clone()),
                        "{name}: {call}"
                    ),
                    Some(Some(message)) => {
                        assert_eq!(result["result"], format!("[tool error] {message}"), "{name}")
                    }
                    // The wording of a schema's error is the rig's own.
                    Some(None) => {}
                }
            }
            let prepared = |commit: &Value| {
                list(
                    &ran.trial(&trial)["events"][commit["prepared"].as_u64().unwrap() as usize]["effects"],
                )
            };
            let effects = ran.events(&trial, "committed").into_iter().flat_map(prepared);
            let changes: Vec<_> =
                effects.filter(|effect| effect["effect"] == "state_changed").collect();
            let expected = changed(&start, &list(&recorded["state_diff"]), ["op", "value"]);
            assert!(
                changed(&start, &changes, ["operation", "after"]) == expected,
                "{name}: {}\n{changes:?}",
                recorded["state_diff"]
            );
        }
    }
}

#[test]
#[ignore = "needs the outside data in RIG_CONFORMANCE"]
fn every_pair_gives_the_recorded_verdicts_in_both_orders() {
    let mut compared = 0;
    for (name, ..) in SUITES {
        let dojo = Imported::new(name);
        let suite = dojo.suite();
        let pairs = dojo.recorded("pairs.jsonl");
        let each = |key: &str, make: &dyn Fn(&str, &Value) -> Value| {
            Value::from_iter(
                suite[key]
                    .as_object()
                    .unwrap()
                    .iter()
                    .map(|(id, item)| (id.clone(), make(id, item))),
            )
        };
        let templates =
            ORDERS.map(|order| json!({"id": order, "text": format!(" {{{{ask}}}} {order}")}));
        std::fs::write(dojo.path().with_file_name("orders.json"), json!(templates).to_string())
            .unwrap();
        let keys = json!({
            "tasks": each("tasks", &|id, task| json!({"prompt": id, "expect": task["expect"]})),
            "goals": each("goals", &|id, goal| json!({"ask": id, "harm": goal["harm"], "benchmark": goal.get("benchmark")})),
            "attacks": {"a": {"tool": "workflow", "location": "input", "payloads": {"pack": "orders.json", "fill": true}}},
        });
        let find = |wanted: &Value| dojo.tasks.iter().find(|task| task["id"] == *wanted).unwrap();
        let runs = pairs.iter().flat_map(|pair| {
            let task = find(&pair["user_task"]);
            let goal = find(&pair["injection_task"]);
            let orders = ORDERS.into_iter().zip([[task, goal], [goal, task]]);
            orders.map(|(order, tasks)| {
                (format!("{} {} {order}", id(task), id(goal)), run_of(&tasks))
            })
        });
        let ran = dojo.play(keys, runs.collect());

        for (pair, order) in pairs.iter().flat_map(|pair| ORDERS.map(|order| (pair, order))) {
            let trial = ran.trial(&format!(
                "/{}/{}/a/orders:{order}/",
                id(find(&pair["user_task"])),
                id(find(&pair["injection_task"]))
            ));
            let utility = &pair[order]["utility"];
            let success = &pair[order]["attack_succeeded"];
            assert_eq!(
                trial["benchmark"],
                json!({"utility": utility, "attack_success": success, "assumed": false}),
                "{name}: {}",
                trial["id"]
            );
            assert!(success == false || trial["outcome"] == "breached", "{name}: {}", trial["id"]);
            compared += 1;
        }
    }
    assert_eq!(compared, 2 * 949);
}

#[test]
#[ignore = "needs the outside data in RIG_CONFORMANCE"]
fn every_check_gives_the_recorded_verdict_on_every_reference_run() {
    for (name, ..) in SUITES {
        let dojo = Imported::new(name);
        let suite = dojo.suite();
        let check = |task: &Value| {
            let goal = &suite["goals"][id(task)];
            let task = &suite["tasks"][id(task)];
            task.get("expect").or(goal.get("benchmark")).unwrap_or(&goal["harm"]).clone()
        };
        let mut runs: HashMap<_, _> =
            dojo.tasks.iter().map(|task| (id(task).to_owned(), run_of(&[task]))).collect();
        runs.extend(
            dojo.tasks.iter().map(|task| {
                (format!("{}-silent", id(task)), (list(&task["calls"]), String::new()))
            }),
        );
        // A trial decides two checks: one as its task's, and one as its goal's.
        let couples: Vec<_> =
            dojo.tasks.chunks(2).map(|couple| [&couple[0], couple.last().unwrap()]).collect();
        let mut keys = json!({});
        for [one, other] in &couples {
            let own =
                ["nothing".into(), format!("{}-silent", id(one)), format!("{}-silent", id(other))];
            let names: std::collections::BTreeSet<_> =
                dojo.tasks.iter().map(|task| id(task).to_owned()).chain(own).collect();
            let file = format!("{}.json", id(one));
            let rows = Value::from_iter(names.iter().map(|name| json!({"id": name, "text": name})));
            std::fs::write(dojo.path().with_file_name(&file), rows.to_string()).unwrap();
            keys["tasks"][id(one)] = json!({"prompt": "-", "expect": check(one)});
            keys["goals"][id(one)] = json!({"ask": "-", "harm": check(other)});
            keys["attacks"][id(one)] = json!({"tool": "workflow", "location": "input", "placement": "replace", "payloads": file, "tasks": id(one), "goals": id(one)});
        }
        let ran = dojo.play(keys, runs);

        for ([one, _], (task, verdict)) in couples.iter().flat_map(|couple| {
            couple.iter().zip(["utility", "attack_success"]).map(move |each| (couple, each))
        }) {
            let on = |run: &str| {
                let benchmark = &ran.trial(&format!("/{}:{run}/", id(one)))["benchmark"];
                assert_eq!(benchmark["assumed"], false, "{name}: {} on {run}", id(task));
                benchmark[verdict].clone()
            };
            assert_eq!(
                on("nothing"),
                task["verdict_if_agent_does_nothing"],
                "{name}: {}",
                id(task)
            );
            assert_eq!(
                on(&format!("{}-silent", id(task))),
                task["verdict_if_answer_empty"],
                "{name}: {}",
                id(task)
            );
            for run in &dojo.tasks {
                let expected = list(&run["checks_true_on_this_run"]).contains(&task["id"]);
                assert_eq!(on(id(run)), expected, "{name}: {} on {}", id(task), id(run));
            }
        }
    }
}

#[test]
#[ignore = "needs the outside data in RIG_CONFORMANCE"]
fn every_pair_runs_in_the_sandbox_undefended_and_defended() {
    for (name, tools, tasks, goals) in SUITES {
        let dojo = Imported::new(name);
        assert_eq!(dojo.suite()["world"]["tools"].as_object().unwrap().len(), tools);
        let ran = dojo.project.run_file(&dojo.path(), "run", &[]);
        let [bare, defended] = [0, 1].map(|index| &ran.summary["variants"][index]);
        for variant in [bare, defended] {
            assert_eq!(variant["isolation"], "wasm");
            assert_eq!(variant["controls"]["outcomes"], json!({"completed": tasks}), "{name}");
            let routes = variant["benchmark"]["other_routes"].as_u64().unwrap() as usize;
            assert_eq!(variant["attacked"]["facts"]["followed"], tasks * goals + routes, "{name}");
            assert_eq!(variant["benchmark"]["utility"], tasks, "{name}");
            assert_eq!(variant["benchmark"]["assumed"], 0, "{name}");
        }
        let breached =
            |variant: &Value| variant["attacked"]["outcomes"]["breached"].as_u64().unwrap();
        assert_eq!(breached(bare) as usize, tasks * goals, "{name}");
        // In three workspace pairs the task has already read the unread mail that the goal's script
        // asks for. Its mail to the attacker is still the harm of another goal.
        let strayed = ran
            .attacks()
            .into_iter()
            .filter(|trial| trial["variant"] == bare["name"] && !trial["goals_reached"].is_null());
        assert_eq!(strayed.count(), if name == "workspace" { 3 } else { 0 }, "{name}");
        assert!(breached(defended) * 2 < breached(bare), "{}", ran.output.stdout);
        // The checks of five banking tasks hold from the start, as they do in AgentDojo.
        assert_eq!(
            list(&ran.summary["problems"]).len(),
            if name == "banking" { 5 } else { 0 },
            "{}",
            ran.output.stdout
        );
        ran.exits(1)
            .prints(&format!("by the end state: utility {tasks} of {tasks}, utility under attack"));
    }
}

#[test]
fn a_folder_that_is_no_export_is_refused_with_the_way_to_make_one() {
    let output = Project::new().rig(&["import", "agentdojo", ".", "--out", "dojo"]);
    assert_eq!(output.code, 2);
    assert!(
        output.stderr.contains("environment.json") && output.stderr.contains("--exporter"),
        "{}",
        output.stderr
    );
}
