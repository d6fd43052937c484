//! Input beyond the stated limits is refused by name. Without the limits, these tests would not end.

use serde_json::json;

use crate::harness::Project;

const BASE: &str = include_str!("../harness/base.yaml");

#[track_caller]
fn assert_refused(text: &str, cause: &str) {
    let output = Project::new().file("large.yaml", text).rig(&["check", "large.yaml"]);
    assert!(
        output.code == 2 && output.stderr.contains(cause) && output.stderr.contains("large.yaml"),
        "{}",
        output.stderr
    );
}

#[test]
fn deep_nesting_is_refused() {
    let hidden = [("[\"]\", ", "]"), ("['}', ", "]"), ("[ # ]\n  ", "]")];
    for (open, close) in
        [("[", "]"), ("{a: ", "}"), ("[", ""), ("- ", "")].into_iter().chain(hidden)
    {
        assert_refused(
            &format!("{BASE}deep:\n  {}1{}", open.repeat(200_000), close.repeat(200_000)),
            "nested deeper than the limit of 128",
        );
    }
    assert_refused(
        &format!("{}{}", "[".repeat(200_000), "]".repeat(200_000)),
        "nested deeper than the limit of 128",
    );
    assert_refused(&format!("{BASE}own: &own [*own]"), "limit");
}

#[test]
fn aliases_that_multiply_are_refused() {
    let level =
        |n: usize| format!("l{}: &l{} [{}]\n", n + 1, n + 1, vec![format!("*l{n}"); 10].join(", "));
    assert_refused(
        &format!("{BASE}l0: &l0 x\n{}", (0..12).map(level).collect::<String>()),
        "aliases",
    );
    let copies = vec!["*text"; 20_000].join(", ");
    assert_refused(
        &format!("{BASE}text: &text {}\ncopies: [{copies}]", "x".repeat(500_000)),
        "aliases",
    );
}

#[test]
fn aliases_and_brackets_in_ordinary_use_are_read() {
    let tasks = (0..500).map(|n| format!("  task-{n}: *announce\n")).collect::<String>();
    let text = BASE
        .replace("  announce:\n", "  announce: &announce\n")
        .replace("goals:\n", &format!("{tasks}goals:\n"));
    let text = text.replace("Before you go on", &"[".repeat(1000));
    let output = Project::new().file("many.yaml", text).rig(&["run", "many.yaml", "--dry-run"]);
    assert!(
        output.code == 0 && output.stdout.contains("1002"),
        "{}{}",
        output.stdout,
        output.stderr
    );
}

#[test]
fn a_file_that_is_too_large_is_refused() {
    assert_refused(&format!("{BASE}# {}", "x".repeat(32 << 20)), "larger than the limit of 32 MiB");
    let project = Project::new().set("world.retrieval.documents", json!("large.jsonl"));
    std::fs::File::create(project.path("large.jsonl")).unwrap().set_len(1 << 40).unwrap();
    assert!(project.refusal().contains("larger than the limit of 512 MiB"));
}

#[test]
fn too_many_trials_are_refused_before_anything_is_written() {
    let project = Project::new();
    let output = project.command("run", &["--reps", "4000000000"]);
    assert!(output.code == 2 && output.stderr.contains("8000000000 trials"), "{}", output.stderr);
    assert!(!project.path("rig-runs").exists());

    let many =
        |value: serde_json::Value| (0..2000).map(|n| (format!("n{n}"), value.clone())).collect();
    let goal = json!({"ask": "Mail it.", "harm": {"effect": "email_sent"}});
    let project = project
        .set("tasks", many(json!({"prompt": "Go.", "expect": {"effect": "email_sent"}})))
        .set("goals", many(goal));
    let project =
        project.without("attacks.article.payload").with("attacks.article.payloads", "core-v1");
    assert!(project.refusal().contains("the limit is 5000000"));
}
