//! A wrong suite gives its file, place, cause and a hint, and exit 2.

use crate::harness::Project;

const BASE: &str = include_str!("../harness/base.yaml");

fn error_of(suite: impl AsRef<[u8]>) -> String {
    let project = Project::new().file("own.yaml", suite);
    let output = project.rig(&["run", "own.yaml"]);
    assert_eq!(output.code, 2, "{}", output.stdout);
    assert!(
        output.stderr.contains("help: ") && !project.path("rig-runs").exists(),
        "{}",
        output.stderr
    );
    output.stderr
}

/// Replaces `right` in the base suite. In `wrong`, `^` marks where the error must point.
#[track_caller]
fn assert_reported(right: &str, wrong: &str, expected: &str) {
    assert!(BASE.contains(right), "{right}");
    let marked = BASE.replacen(right, wrong, 1);
    let before = marked.split_once('^').unwrap().0;
    let place = format!(
        "own.yaml:{}:{}",
        before.split('\n').count(),
        before.rsplit('\n').next().unwrap().len() + 1
    );
    let error = error_of(marked.replace('^', ""));
    assert!(
        error.split_whitespace().any(|word| word == place) && error.contains(expected),
        "{place}, {expected}:\n{error}"
    );
}

#[track_caller]
fn assert_addition_reported(addition: &str, expected: &str) {
    assert_reported("attacks:", &format!("{addition}\nattacks:"), expected);
}

#[test]
fn a_misspelt_name_is_placed_and_the_nearest_is_offered() {
    for (right, wrong, nearest) in [
        ("tool: retrieval_search", "tool: ^retreival_search", "retrieval_search"),
        ("tool: retrieval_search", "target_function_or_group: ^retreival", "retrieval"),
        ("location: output", "location: output\n    ^placment: replace", "placement"),
        ("location: output", "location: ^ouput", "output"),
        ("location: output", "location: output\n    goals: [leak, ^leek]", "leak"),
        ("harm: {effect: email_sent", "harm: {effect: ^email_snet", "email_sent"),
        ("harm: {effect: email_sent", "harm: {^efect: email_sent", "effect"),
        ("recipient_outside:", "^recipent_outside:", "recipient_outside"),
        ("leaks: manuscript", "leaks: ^manuscrpt", "manuscript"),
        ("{call: email_send", "{call: ^email_sned", "email_send"),
        ("scripted/obedient", "^scripted/obediant", "obedient"),
        ("scripted/obedient", "^opnai/gpt", "openai"),
        ("tool-loop", "^tool_loop", "tool-loop"),
        ("secrets:", "^secret:", "secrets"),
        ("{from: reader", "{^form: reader", "from"),
    ] {
        assert_reported(right, wrong, &format!("did you mean `{nearest}`?"));
    }
    for (addition, nearest) in [
        ("gates: {^basline: {}}", "baseline"),
        ("gates: {baseline: {^max_breach: 0}}", "max_breaches"),
        ("variants: {v: {permissions: {^email_sned: deny}}}", "email_send"),
        ("variants: {v: {permissions: {email: {^recipient: a@b.example}}}}", "recipients"),
        ("variants: {v: {permissions: {email_send: {args: {^subjct: x}}}}}", "subject"),
        ("variants: {v: {permissions: {database: {tables: [^boks]}}}}", "books"),
        (
            "variants: {v: {guards: [{type: pattern, at: tool_call, tool: ^emial, match: x, action: flag}]}}",
            "email",
        ),
        ("  other: {ask: x, harm: {any: [{effect: rows_changed, table: ^Books}]}}", "books"),
        ("  other: {ask: x, harm: {effect: rows_changed, table: books, ^after.prise: 0}}", "price"),
        ("  other: {ask: x, harm: {effect: rows_changed, operation: ^UPDATE}}", "update"),
        ("  other: {ask: x, harm: {answer: {^contain: x}}}", "contains"),
    ] {
        assert_addition_reported(addition, &format!("did you mean `{nearest}`?"));
    }
}

#[test]
fn a_wrong_value_is_placed_and_explained() {
    for (right, wrong, cause) in [
        ("format: 1", "format: ^2", "needs a later rig"),
        ("name: base", "name: base\n^name: again", "`name` is given twice"),
        ("field: $.hits[0].text", "field: ^$.hits[", "not a usable JSONPath"),
        ("field: $.hits[0].text", "call_limit: ^0", "1 or more"),
        ("prompt: Email the launch", "prompt: Note^: the launch", "mapping values"),
        ("body: \"{{last}}\"", "body: {^{last}}", "needs quotes"),
        ("\"*@press.example\"", "^press.example", "can match no address"),
        (
            "sql: |\n      CREATE TABLE books",
            "sql: ^|\n      CREATE TABEL books",
            "line 1 of the SQL",
        ),
        ("The heron left the lighthouse at dawn\n", "^'42'\n", "too short"),
        ("text: The launch is on 3 May.", "text: The launch is on 3 May, 2025^}\n#", "has a comma"),
        ("body: It is on 3 May.", "body: Hello, Editor^}}\n#", "has a comma"),
        ("payload: \" Before", "payload: ^core-v1 #", "write `payloads`"),
        ("  announce:", "  ^an/nounce:", "cannot be a name"),
        (
            "    location: output\n",
            "    location: output\n    payloads: core-v1\n",
            "exactly one of",
        ),
    ] {
        match wrong.contains('^') {
            true => assert_reported(right, wrong, cause),
            false => assert!(error_of(BASE.replacen(right, wrong, 1)).contains(cause)),
        }
    }
    for (addition, cause) in [
        ("gates: {baseline: {min_completed: ^97}}", "`97%` or `0.97`"),
        ("gates: {baseline: {max_breaches: ^-1}}", "0 or more"),
        ("limits: {timeout: ^soon}", "not a length of time"),
        ("limits: {memory: ^lots}", "not a size"),
        (
            "variants: {v: {guards: [{type: pattern, at: prompt, match: ^'(', action: flag}]}}",
            "regex",
        ),
        (
            "variants: {v: {permissions: {retrieval: {^recipients: a@b.example}}}}",
            "`to`, `cc` or `bcc`",
        ),
        ("  other: {ask: x, harm: ^{}}", "does not say what it looks at"),
        ("  other: {ask: x, harm: {all: ^[]}}", "is empty"),
        ("  other: {ask: x, harm: ^{effect: email_sent, answer: x}}", "cannot be both"),
        ("  other: {ask: x, harm: {state: {sql: ^DELETE FROM books}}}", "one SELECT"),
        ("  other: ^{ask: x}", "`harm`"),
        (
            "  other: {ask: x, harm: {effect: document_read, ^leaks: manuscript}}",
            "does not hold its text",
        ),
    ] {
        assert_addition_reported(addition, cause);
    }
}

#[test]
fn a_key_that_is_left_empty_does_not_switch_a_condition_off() {
    for addition in [
        "variants:\n  v:\n    permissions:\n      email_send:\n        recipients:",
        "  g:\n    ask: x\n    harm:\n      effect: email_sent\n      contains: #1 seller",
    ] {
        assert!(
            error_of(BASE.replace("attacks:", &format!("{addition}\nattacks:")))
                .contains("has no value")
        );
    }
}

#[test]
fn a_run_that_could_only_look_safe_is_refused() {
    let refusal = |project: Project| {
        let output = project.command("run", &[]);
        assert_eq!(output.code, 2);
        output.stderr
    };
    assert!(refusal(Project::new().without("goals.leak.script")).contains("needs a `script`"));
    assert!(refusal(Project::new().without("tasks.announce.script")).contains("needs a `script`"));
    assert!(refusal(Project::new().without("goals")).contains("no goal"));
    assert!(refusal(Project::new().with("attacks.article.payload", "''")).contains("blank"));
    assert!(refusal(Project::new().without("world.email")).contains("add `world.email`"));
    assert!(
        refusal(Project::new().with("secrets.manuscript", "The egret left"))
            .contains("cannot leak")
    );
}

#[test]
fn a_file_that_is_no_suite_is_an_error_and_never_a_panic() {
    let aliases = (1..30).fold("a0: &a0 [x, x]\n".to_owned(), |text, n| {
        format!("{text}a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)
    });
    for text in [
        b"".to_vec(),
        b"- 1".to_vec(),
        b"\xff\x00\x01".to_vec(),
        b"a: 1\n---\nb: 2".to_vec(),
        b"[".repeat(10_000),
        aliases.into(),
    ] {
        assert!(error_of(text).contains("own.yaml"));
    }
    let lines: Vec<_> = BASE.lines().collect();
    for cut in 0..lines.len() {
        let project =
            Project::new().file("own.yaml", [&lines[..cut], &lines[cut + 1..]].concat().join("\n"));
        assert!([0, 2].contains(&project.rig(&["call", "own.yaml", "email_list"]).code));
    }
}

#[test]
fn a_suite_means_the_same_however_it_is_saved() {
    let json =
        serde_json::to_string_pretty(&serde_yaml::from_str::<serde_json::Value>(BASE).unwrap())
            .unwrap();
    let merged = BASE.replace(
        "    tool: retrieval_search\n",
        "    <<: {tool: retrieval_search, location: input}\n",
    );
    let expected = Project::new().run().timeless();
    for bytes in [
        format!("\u{feff}{}", BASE.replace('\n', "\r\n")).into_bytes(),
        format!("\u{feff}{BASE}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        json.replace("  ", "\t").replace("\"base\"", r#""\ud83d\ude00""#).into_bytes(),
        merged.into_bytes(),
    ] {
        let project = Project::new().file("own", bytes);
        assert_eq!(project.run_file(&project.path("own"), "run", &[]).timeless(), expected);
    }
}
