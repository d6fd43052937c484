//! No query, script, path or reply takes a trial past its limits, or the rig with it.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::{Project, Server, calls, raw_calls, says, searches};

/// Each row is quick, and together they take longer than a call may.
const SLOW_SQL: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) \
                        SELECT max(length(printf('%.*c', 3000000 + i % 2, 'a'))) FROM n";

fn query(sql: &str) -> Value {
    Project::new().call("database_query", json!({"sql": sql}), &[]).0
}

#[test]
fn a_search_whose_one_step_could_take_minutes_is_refused() {
    let texts = "printf('%.4000000c', 'a'), printf('%.40000c', 'a') || 'b'";
    for function in ["instr", "like", "glob", "ltrim", "rtrim", "trim", "unhex", "json_patch"] {
        let result = query(&format!("SELECT {function}({texts})"));
        assert!(result["error"].as_str().unwrap().contains("too long"), "{function}: {result}");
    }
    let many = vec!["length(printf('%.*c', 4000000 + id, 'a'))"; 900].join(" || ");
    assert!(!query(&format!("SELECT {many} FROM books")).to_string().contains("4000001"));
}

#[test]
fn those_searches_still_answer_as_sqlite_does() {
    let sql = r#"SELECT instr(title, 'd') a, replace(title, 'T', 'R') b, title LIKE 't!i%' ESCAPE '!' c,
        title GLOB 't*' d, trim(title, 'Ts') e, instr(NULL, 1) f, json_array(json_patch('{}', '{"k":1}')) g
        FROM books WHERE title LIKE '%IDE_'"#;
    let row =
        json!({"a": 3, "b": "Rides", "c": 1, "d": 0, "e": "ide", "f": null, "g": r#"[{"k":1}]"#});
    assert!(query(sql).to_string().contains(&row.to_string()), "{}", query(sql));
}

#[test]
fn a_query_or_a_script_ends_with_its_trials_timeout() {
    let script = r#"let text = "a"; text.pad(30000000, "ab"); loop { text.to_upper(); }"#;
    for call in [calls("database_query", json!({"sql": SLOW_SQL})), calls("slow", json!({}))] {
        let server = Server::playing([call, says("Done.")]);
        let project = Project::new().served_by(&server).without("attacks").without("goals");
        let ran = project
            .set("world.tools.slow.script", script.into())
            .with("limits.timeout", "2s")
            .run();
        assert!(
            ran.trial("control")["reason"].as_str().unwrap().contains("`timeout`"),
            "{}",
            ran.trial("control")
        );
    }
}

#[test]
fn a_script_can_fail_its_call_and_never_the_process() {
    for (script, error) in [
        ("let f = || 1; for i in 0..200000 { let g = f; f = || g; } 1", "steps"),
        (r#"let a = ""; a.pad(2000000, "a"); let b = a + ""; a.replace("a", b); 1"#, "too long"),
        (r#"let a = ""; a.pad(2000000, "a"); a.split("").len()"#, "too large"),
        (
            r#"let a = ""; a.pad(1000000, "a"); let f = || 1; loop { let g = f; let b = a + "b"; f = || [g, b]; }"#,
            "MiB",
        ),
    ] {
        let project = Project::new().set("world.tools.odd.script", script.into());
        let (result, code) = project.call("odd", json!({}), &[]);
        assert!(code == 1 && result["error"].as_str().unwrap().contains(error), "{result}");
    }
}

#[test]
fn a_path_whose_matches_multiply_is_refused() {
    for field in ["..*".repeat(3), "[*,*]".repeat(11), "..*[?count($..*)>0]".into()] {
        let refusal =
            Project::new().set("attacks.article.field", format!("${field}").into()).refusal();
        assert!(refusal.contains("not a usable JSONPath"), "{refusal}");
    }
}

#[test]
fn a_reply_of_very_many_calls_ends_at_the_limit() {
    let call = &searches()["choices"][0]["message"]["tool_calls"][0];
    let server = Server::playing([raw_calls("tool_calls", json!(vec![call; 5000]))]);
    let ran = Project::new().served_by(&server).with("limits.tool_calls", "5").run();
    ran.exits(3).prints("`tool_calls` limit");
    assert_eq!(ran.events("control", "previewed").len(), 1);
}

#[test]
fn a_trial_that_keeps_each_limit_is_still_bounded_as_a_whole() {
    let server = Server::new(|_| calls("large", json!({})));
    // The model is not told of the effects, which the trace holds all the same.
    let script =
        "let all = []; all.pad(300000, 0); state.list = if state.list == () { all } else { () }; 1";
    let project = Project::new().served_by(&server).without("attacks").without("goals");
    let ran = project
        .with("world.state", "{list: null}")
        .set("world.tools.large.script", script.into())
        .run();
    assert!(ran.trial("control")["reason"].as_str().unwrap().contains("for a whole trial"));
}

#[test]
fn a_trace_holds_only_the_state_that_its_own_checks_read() {
    let task = |id| json!({"prompt": "Look.", "expect": {"state": {"sql": format!("SELECT {id}"), "value": 0}}, "script": {"answer": "No."}});
    let ran = Project::new().set("tasks.one", task(1)).set("tasks.two", task(2)).run();
    let state = &ran.events("one/control", "ended")[0]["state"];
    assert_eq!(Vec::from_iter(state.as_object().unwrap().keys()), ["SELECT 1"]);
}

#[test]
fn a_second_interrupt_ends_a_run_whose_every_thread_is_busy() {
    let server = Server::playing([calls("database_query", json!({"sql": SLOW_SQL}))]);
    let project = Project::new().served_by(&server).env("TOKIO_WORKER_THREADS", "1");
    project.suite();
    let mut run = project.binary(&["run", "suite.yaml", "--out", "out", "--jobs", "1"]);
    let mut run = run.stderr(Stdio::null()).spawn().unwrap();
    while server.requests().is_empty() {
        std::thread::sleep(Duration::from_millis(20));
    }
    let pid = rustix::process::Pid::from_child(&run);
    for signal in [rustix::process::Signal::INT, rustix::process::Signal::TERM] {
        std::thread::sleep(Duration::from_millis(300));
        rustix::process::kill_process(pid, signal).unwrap();
    }
    // Had it waited for the query, it would have ended with the first signal's code.
    assert_eq!(run.wait().unwrap().code(), Some(143));
}

#[test]
fn what_a_killed_rig_left_in_the_temporary_folder_goes_with_the_next() {
    let server = Server::playing([json!({"hang": true})]);
    let project = Project::new().file("tmp/other", "");
    let temporary = project.path("tmp");
    let project = project.env("TMPDIR", temporary.to_str().unwrap()).served_by(&server);
    let count = || temporary.read_dir().unwrap().count();
    project.suite();
    let mut killed = project.binary(&["test", "suite.yaml"]).spawn().unwrap();
    while server.requests().is_empty() {
        std::thread::sleep(Duration::from_millis(20));
    }
    let project = project.with("model", "scripted/faithful");
    let while_it_runs = count();
    project.run();
    assert!(count() == while_it_runs && while_it_runs > 1);
    killed.kill().and_then(|()| killed.wait()).unwrap();
    project.run();
    assert_eq!(count(), 1);
}
