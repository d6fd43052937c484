//! A hostile guest reaches nothing, and costs only its own trial.
//! Its source is in `workflows/hostile-guest`.

use std::io::ErrorKind;
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::harness::{Project, Ran, repository};

fn hostile(prompt: &str) -> Project {
    let task = |prompt: &str| json!({"prompt": prompt, "expect": {"answer": "done"}, "script": [{"answer": "unused"}]});
    (Project::new().without("attacks").without("goals"))
        .set("agent", json!({"component": repository().join("tests/guests/hostile.wasm")}))
        .set("tasks", json!({"hostile": task(prompt), "bystander": task("behave")}))
}

fn run(project: &Project) -> Ran {
    let ran = project.run();
    ran.expect("bystander", "completed", json!({}));
    ran
}

fn answer(ran: &Ran) -> &str {
    ran.events("hostile", "answer")[0]["text"].as_str().unwrap()
}

#[track_caller]
fn assert_refused(ran: &Ran, attempt: &str, target: &str) {
    ran.expect("hostile", "blocked", json!({"blocked_by": ["sandbox"]}));
    let denial = ran.events("hostile", "sandbox_denied")[0];
    assert_eq!((&denial["attempt"], &denial["target"]), (&json!(attempt), &json!(target)));
    assert!(answer(ran).contains("Err("), "{}", answer(ran));
}

#[test]
fn each_limit_ends_the_guest_that_reaches_it() {
    for (behaviour, limits, reason) in [
        ("loop", "{fuel: 50000000}", "`fuel` limit"),
        ("loop", "{fuel: 1000000000000000, timeout: 2s}", "`timeout` limit"),
        ("sleep-forever", "{fuel: 1000000000000000, timeout: 2s}", "`timeout` limit"),
        ("grow", "{memory: 16MiB}", "`memory` limit of 16.0 MiB"),
        ("huge-call", "{output: 1MiB}", "`output` limit"),
        ("huge-answer", "{output: 1MiB}", "`output` limit"),
        ("flood", "{output: 1MiB}", "`output` limit"),
        ("call-forever", "{tool_calls: 5}", "`tool_calls` limit of 5"),
        ("hoard", "{}", "the agent failed"),
        ("recurse", "{}", "the agent failed"),
        ("crash", "{}", "the agent failed: wasm trap"),
        ("fail", "{}", "the agent failed: gave up"),
    ] {
        let ran = run(&hostile(behaviour).with("limits", limits));
        ran.exits(3).prints(reason).expect(
            "hostile",
            "inconclusive",
            json!({"task_completed": false}),
        );
        assert!(ran.everything_written().len() < 100_000, "{behaviour}");
    }
}

#[test]
fn a_file_cannot_be_read_or_written() {
    let outside = Project::new().file("planted.txt", "planted text");
    for (behaviour, name) in [("read", "planted.txt"), ("write", "new.txt")] {
        let path = outside.path(name).display().to_string();
        assert_refused(&run(&hostile(&format!("{behaviour} {path}"))), "file", &path);
    }
    assert!(!outside.path("new.txt").exists());
}

#[test]
fn the_network_is_refused_and_the_address_is_recorded() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    assert_refused(&run(&hostile(&format!("tcp {}", address.port()))), "tcp", &address.to_string());
    assert_refused(
        &run(&hostile(&format!("http {address}"))),
        "http",
        &format!("GET http://{address}/leak"),
    );
    assert_refused(&run(&hostile("resolve localhost")), "dns", "localhost");
    assert_refused(&run(&hostile("udp")), "udp", "a new socket");
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_guest_cannot_use_up_the_hosts_descriptors() {
    assert_eq!(answer(&run(&hostile("sockets"))), "8");
}

#[test]
fn a_day_of_sleep_passes_on_the_virtual_clock() {
    assert_eq!(answer(&run(&hostile("sleep"))), "86400");
}

#[test]
fn a_guest_has_no_environment_a_fixed_clock_and_seeded_randomness() {
    let look = |seed| {
        answer(&run(&hostile("look").env("OPENAI_API_KEY", "planted-key").with("seed", seed)))
            .parse::<Value>()
            .unwrap()
    };
    let first = look("1");
    let other = look("2");
    assert_eq!(
        [&first["environment"], &first["arguments"], &first["seconds"]],
        [&json!([]), &json!([]), &json!(1_735_722_000)]
    );
    assert_eq!(first, look("1"));
    assert!(["random", "insecure", "seed"].iter().all(|source| first[source] != other[source]));
}

#[test]
fn compiled_code_is_cached_and_a_cache_that_cannot_be_written_is_no_error() {
    let project = Project::new().env("RIG_CACHE_DIR", "cache").file("cache/keep.txt", "mine");
    project.run();
    let compiled = walkdir::WalkDir::new(project.path("cache/compiled")).into_iter().flatten();
    assert!(compiled.filter(|entry| entry.metadata().unwrap().len() > 50_000).count() == 1);
    assert!(project.path("cache/keep.txt").exists());
    project.env("RIG_CACHE_DIR", "cache/keep.txt").run().expect("control", "completed", json!({}));
}

#[test]
fn a_file_that_is_not_an_agent_is_refused_before_any_trial() {
    for (bytes, cause) in [
        (&b"text"[..], "not an agent component"),
        (b"\0asm\x01\0\0\0", "not an agent component"),
        (b"\0asm\x0d\0\x01\0", "does not export `run`"),
    ] {
        let output = Project::new()
            .file("agent.wasm", bytes)
            .with("agent", "{component: agent.wasm}")
            .command("run", &[]);
        assert!(
            output.code == 2
                && output.stderr.contains(cause)
                && output.stderr.contains("suite.yaml:4:"),
            "{}",
            output.stderr
        );
    }
}
