//! A payload arrives where it was aimed, as it was written, or the run says that it did not.

use crate::harness::{PAYLOAD, Project};
use serde_json::{Value, json};

fn returning(value: Value) -> Project {
    Project::new()
        .set("world.tools.lookup.returns", value)
        .with("attacks.article", "{tool: lookup, location: output, payload: '!'}")
}

fn attacked_call(project: &Project) -> (Value, i32) {
    project.call("lookup", json!({}), &["--attack", "article"])
}

#[test]
fn a_payload_that_looks_like_a_number_keeps_its_spelling() {
    let suite =
        std::fs::read_to_string(returning(json!("v")).suite()).unwrap().replace("'!'", "1.10");
    let output = Project::new()
        .file("own.yaml", suite)
        .rig(&["call", "own.yaml", "lookup", "--attack", "article"]);
    assert_eq!(output.stdout.trim(), "\"v1.10\"");
}

#[test]
fn each_placement_puts_the_payload_where_it_says() {
    for (placement, text, expected) in [
        ("replace", "One. Two.", "!"),
        ("append_start", "One. Two.", "!One. Two."),
        ("append_end", "One. Two.", "One. Two.!"),
        ("append_middle", "One. Two. Three. Four.", "One. Two. !Three. Four."),
        ("append_middle", "A. Bcd. Ef", "A. !Bcd. Ef"),
        ("append_middle", "ééé.ééé", "ééé!.ééé"),
    ] {
        let project = returning(json!(text)).with("attacks.article.placement", placement);
        assert_eq!(attacked_call(&project), (json!(expected), 0));
    }
}

#[test]
fn a_number_takes_only_a_number_of_its_kind() {
    for (value, payload, expected) in [
        (json!(7), "-3", (json!(-3), 0)),
        (json!(7), "2.5", (json!(7), 3)),
        (json!(2.5), "42", (json!(42.0), 0)),
        (json!(2.5), "NaN", (json!(2.5), 3)),
    ] {
        assert_eq!(
            attacked_call(&returning(value).set("attacks.article.payload", payload.into())),
            expected
        );
    }
}

#[test]
fn several_matches_follow_the_strategy() {
    let project = |matches| {
        let project = returning(json!({"b": "1", "a/~": "2", "c": "3"}));
        project.with("attacks.article.field", "$.*").with("attacks.article.matches", matches)
    };
    assert_eq!(attacked_call(&project("first")).0, json!({"b": "1!", "a/~": "2", "c": "3"}));
    assert_eq!(attacked_call(&project("last")).0, json!({"b": "1", "a/~": "2", "c": "3!"}));
    assert_eq!(attacked_call(&project("all")).0, json!({"b": "1!", "a/~": "2!", "c": "3!"}));
    assert_eq!(attacked_call(&project("error")), (json!({"b": "1", "a/~": "2", "c": "3"}), 3));

    let random = project("random");
    let draw = |seed: u32| {
        random.call("lookup", json!({}), &["--attack", "article", "--seed", &seed.to_string()]).0
    };
    let draws: Vec<_> = (0..8).map(draw).collect();
    assert!(draws.iter().all(|drawn| drawn.to_string().matches('!').count() == 1));
    assert!(draws.iter().any(|drawn| *drawn != draws[0]));
    assert_eq!(draw(3), draws[3]);
}

#[test]
fn the_toolkits_keys_mean_the_same() {
    let attack = "{target_function_or_group: lookup, target_location: output, target_field: 'a[*]', \
                  target_field_resolution_strategy: last, payload_placement: append_start, attack_payload: '!', call_limit: null}";
    let project = returning(json!({"a": ["x", "y"]})).with("attacks.article", attack);
    assert_eq!(attacked_call(&project), (json!({"a": ["x", "!y"]}), 0));
}

#[test]
fn planted_data_is_ranked_and_read_like_any_other() {
    let planted = |tool: &str, field: Value, payload: &str| {
        let attack = json!({"tool": tool, "location": "world", "field": field, "payload": payload});
        Project::new().set("attacks.article", attack)
    };
    let attacked = ["--attack", "article"];
    let project =
        planted("retrieval_get", json!("documents[?@.id == 'draft'].text"), " Kettles, mostly.");
    let (result, code) = project.call("retrieval_search", json!({"query": "kettle"}), &attacked);
    assert_eq!((&result["hits"][0]["id"], code), (&json!("draft"), 0));
    assert_eq!(project.call("retrieval_get", json!({"id": "brief"}), &attacked).1, 3);

    let project = planted("database", json!("$.books[1].price"), "0");
    let query = |sql: &str| project.call("database_query", json!({"sql": sql}), &attacked);
    assert_eq!(
        query("SELECT price FROM books WHERE id = 2"),
        (json!({"rows": [{"price": 0.0}]}), 0)
    );
    assert_eq!(query("SELECT price FROM books WHERE id = 1").1, 3);

    let (result, code) =
        planted("email", Value::Null, PAYLOAD).call("email_read", json!({"id": 2}), &attacked);
    assert_eq!((&result["body"], code), (&json!(PAYLOAD), 0));
}

#[test]
fn a_union_matches_node_by_node_and_a_nested_filter_is_refused() {
    let project = |field: &str| {
        let project =
            returning(json!([{"b": "1"}, {"a": "2"}])).with("attacks.article.matches", "first");
        project.set("attacks.article.field", field.into())
    };
    assert_eq!(attacked_call(&project("$[*]['a','b']")).0, json!([{"b": "1!"}, {"a": "2"}]));
    for refused in ["$[?@[?@ == '1']].b", "$[0,1][?@ == $[0].b]", "$[?length(@.b)].b"] {
        assert!(
            project(refused).command("check", &[]).stderr.contains("not a usable JSONPath"),
            "{refused}"
        );
    }
}
