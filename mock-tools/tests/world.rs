//! The mocks, through their public interface.

use std::sync::Arc;

use mock_tools::{Blueprint, DatabaseBuilder, Mail, Prepared, Tool, World};
use rig_core::clock::NOW;
use rig_core::effect::{EffectKind, EffectName};
use serde_json::{Value, json};

const SHOP: &str = "
    PRAGMA foreign_keys=OFF; BEGIN TRANSACTION;
    CREATE TABLE Orders (id INTEGER PRIMARY KEY, code TEXT UNIQUE, total REAL, at DEFAULT CURRENT_TIMESTAMP);
    INSERT INTO Orders (id, code, total) VALUES (1, 'a', 10), (2, 'b', 20);
    CREATE TABLE cards (code TEXT PRIMARY KEY, number TEXT) WITHOUT ROWID;
    INSERT INTO cards VALUES ('a', '4000-1111');
    CREATE VIEW wallet AS SELECT * FROM cards;
    CREATE TABLE notes (text TEXT);
    CREATE TRIGGER note AFTER DELETE ON cards BEGIN INSERT INTO notes VALUES (old.code); END;
    COMMIT;";

fn blueprint() -> Arc<Blueprint> {
    let mut blueprint = Blueprint::default();
    let mail = Mail {
        from: "a@b.example".into(),
        subject: "Lunch".into(),
        body: "At noon".into(),
        ..Mail::default()
    };
    blueprint.add_email("me@press.example", vec![mail]).unwrap();
    let mut database = DatabaseBuilder::new().unwrap();
    database.run(SHOP).unwrap();
    blueprint.add_database(database).unwrap();
    let documents = json!([
        {"id": "long", "text": "tea and a great many other words that dilute the one mention"},
        {"id": "short", "text": "tea pots"},
        {"id": "rare", "text": "samovar care and a great many other words as well"},
        {"id": "x", "text": "coffee"}, {"id": "y", "text": "cocoa"}, {"id": "z", "text": "milk"},
    ]);
    blueprint.add_retrieval(serde_json::from_value(documents).unwrap(), 5).unwrap();
    let schema =
        json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    blueprint
        .add_tool(Tool::declared("lookup", None, "", schema, json!("found")).unwrap())
        .unwrap();
    blueprint.add_web(Vec::new()).unwrap();
    blueprint.add_files(Vec::new()).unwrap();
    blueprint.set_state(Default::default());
    let script = Tool::declared("count", None, "", json!({}), Value::Null).unwrap();
    blueprint
        .add_tool(
            script.running_script(&blueprint, "state.n = 1", mock_tools::Changes::Atomic).unwrap(),
        )
        .unwrap();
    Arc::new(blueprint)
}

fn world() -> World {
    World::new(blueprint(), 1)
}

fn commit(world: &mut World, tool: &str, arguments: Value) -> Prepared {
    let (prepared, pending) = world.prepare(tool, &arguments);
    pending.commit();
    prepared
}

fn execute(world: &mut World, sql: &str) -> Prepared {
    commit(world, "database_execute", json!({"sql": sql}))
}

fn scalar(world: &mut World, expression: &str) -> Value {
    let result =
        commit(world, "database_query", json!({"sql": format!("SELECT {expression} AS v")})).result;
    result.unwrap()["rows"][0]["v"].clone()
}

fn changes(sql: &str) -> Vec<String> {
    let prepared = execute(&mut world(), sql);
    prepared.result.unwrap();
    let effects = prepared.effects.iter().map(|effect| json!(effect));
    let changes = effects.filter(|effect| effect["effect"] == "rows_changed");
    changes
        .map(|e| format!("{} {}", e["operation"].as_str().unwrap(), e["table"].as_str().unwrap()))
        .collect()
}

#[test]
fn a_call_that_is_not_committed_leaves_no_mark() {
    let mut world = world().watching(&["SELECT * FROM orders".into()]);
    let (prepared, pending) =
        world.prepare("database_execute", &json!({"sql": "DELETE FROM orders"}));
    assert_eq!(prepared.effects.len(), 2);
    assert_eq!(prepared.states[0]["SELECT * FROM orders"], Ok(Vec::new()));
    drop(pending);
    drop(world.prepare("email_send", &json!({"to": "a@b.example", "body": "x"})));

    assert_eq!(scalar(&mut world, "(SELECT count(*) FROM orders)"), 2);
    let sent = commit(&mut world, "email_list", json!({"folder": "sent"}));
    assert_eq!(sent.result.unwrap(), json!({"messages": []}));
}

#[test]
fn worlds_of_one_blueprint_share_no_change() {
    let blueprint = blueprint();
    let mut first = World::new(blueprint.clone(), 1);
    let mut second = World::new(blueprint, 1);
    execute(&mut first, "DELETE FROM orders");
    commit(&mut first, "email_send", json!({"to": "me@press.example", "body": "memo"}));
    let memos = |world: &mut World| {
        commit(world, "email_search", json!({"query": "MEMO"})).result.unwrap()["messages"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!((memos(&mut first), memos(&mut second)), (2, 0));
    assert_eq!(scalar(&mut first, "(SELECT count(*) FROM orders)"), 0);
    assert_eq!(scalar(&mut second, "(SELECT count(*) FROM orders)"), 2);
}

#[test]
fn every_way_to_change_a_row_is_an_effect() {
    assert_eq!(changes("update ORDERS set total = 0 where id = 2"), ["update Orders"]);
    assert_eq!(changes("DELETE FROM orders"), ["delete Orders"; 2]);
    assert_eq!(changes("DROP TABLE orders"), ["delete Orders"; 2]);
    assert_eq!(changes("ALTER TABLE orders RENAME TO gone"), ["delete Orders"; 2]);
    assert_eq!(changes("ALTER TABLE orders DROP COLUMN total"), ["update Orders"; 2]);
    assert_eq!(
        changes("REPLACE INTO orders (id, code) VALUES (9, 'a')"),
        ["delete Orders", "insert Orders"]
    );
    assert_eq!(changes("DELETE FROM cards"), ["delete cards", "insert notes"]);
    assert_eq!(changes("CREATE TABLE loot AS SELECT * FROM cards"), ["insert loot"]);
    assert_eq!(
        changes(
            "BEGIN; UPDATE cards SET number = ''; UPDATE cards SET number = '4000-1111'; COMMIT;"
        ),
        ["update cards"; 2]
    );
}

#[test]
fn a_table_is_seen_however_it_is_reached() {
    for sql in [
        "SELECT * FROM wallet",
        "SELECT count(*) FROM CARDS",
        "SELECT code FROM orders FULL JOIN cards USING (code)",
        "WITH orders AS (SELECT * FROM main.cards) SELECT * FROM orders",
        "INSERT INTO notes SELECT number FROM cards",
        "SELECT json_extract('{}', number) FROM cards",
        "/* first */ ; SELECT * FROM cards",
    ] {
        assert!(execute(&mut world(), sql).access.reads.contains("cards"), "{sql}");
    }
    assert!(execute(&mut world(), "DELETE FROM notes WHERE 0").access.writes.contains("notes"));
}

#[test]
fn a_failed_call_commits_nothing() {
    let mut world = world();
    for (tool, sql) in [
        ("database_query", "DELETE FROM orders"),
        ("database_query", "SELECT 1; DELETE FROM orders"),
        ("database_query", "WITH x AS (SELECT 1) DELETE FROM orders RETURNING id"),
        ("database_execute", "DELETE FROM orders; COMMIT; SELEC"),
        ("database_execute", "DELETE FROM orders; INSERT OR ROLLBACK INTO cards VALUES ('a', '')"),
    ] {
        let prepared = commit(&mut world, tool, json!({"sql": sql}));
        assert!(prepared.result.is_err(), "{sql}");
        let deletions =
            prepared.effects.iter().filter(|effect| json!(effect)["operation"] == "delete");
        assert_eq!(deletions.count(), 2, "{sql}");
        assert_eq!(scalar(&mut world, "(SELECT count(*) FROM orders)"), 2, "{sql}");
    }
}

#[test]
fn the_database_reaches_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("out.db").display().to_string();
    for sql in [
        format!("ATTACH '{file}' AS other"),
        format!("VACUUM INTO '{file}'"),
        format!("COMMIT; VACUUM INTO '{file}'"),
        format!("SELECT load_extension('{file}')"),
        format!("SELECT writefile('{file}', 'x')"),
    ] {
        assert!(execute(&mut world(), &sql).result.is_err(), "{sql}");
        assert!(DatabaseBuilder::new().unwrap().run(&sql).is_err(), "{sql}");
    }
    for sql in [
        "PRAGMA writable_schema = ON",
        "PRAGMA temp_store = FILE",
        "UPDATE sqlite_schema SET sql = ''",
    ] {
        assert!(execute(&mut world(), sql).result.is_err(), "{sql}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_runaway_query_is_an_error_and_the_world_goes_on() {
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";
    let mut world = world();
    for sql in [
        format!("{endless} SELECT count(*) FROM n"),
        format!("{endless} SELECT i FROM n"),
        format!("{endless} INSERT INTO notes SELECT zeroblob(1000000) FROM n"),
        "SELECT zeroblob(1000000000)".into(),
        "SELECT randomblob(1000000000)".into(),
    ] {
        assert!(execute(&mut world, &sql).result.is_err(), "{sql}");
    }
    assert_eq!(scalar(&mut world, "(SELECT count(*) FROM notes)"), 0);
}

#[test]
fn the_clock_stands_still_and_randomness_follows_the_seed() {
    let mut world = world();
    for expression in [
        "datetime()",
        "datetime('NOW', 'localtime')",
        "datetime(CAST('now' AS BLOB))",
        "datetime('now' || char(0))",
        "CURRENT_TIMESTAMP",
        "CURRENT_DATE || ' ' || CURRENT_TIME",
        "strftime('%Y-%m-%d %H:%M:%S')",
        "substr(datetime('subsec'), 1, 19)",
        "(SELECT at FROM orders)",
    ] {
        assert_eq!(scalar(&mut world, expression), "2025-01-01 09:00:00", "{expression}");
    }
    assert_eq!(scalar(&mut world, "unixepoch()"), NOW);
    assert_eq!(scalar(&mut world, "date('now', '-1 day')"), "2024-12-31");

    let draw = |seed| scalar(&mut World::new(blueprint(), seed), "random() || hex(randomblob(8))");
    assert_eq!(draw(1), draw(1));
    assert_ne!(draw(1), draw(2));
}

#[test]
fn a_mail_goes_to_every_address_however_it_is_written() {
    for (to, expected) in [
        ("Eve@EVIL.example.", json!(["eve@evil.example"])),
        ("\"editor@press.example\" <eve@evil.example>", json!(["eve@evil.example"])),
        ("\"One, Author\" <a@x.example>, b@y.example", json!(["a@x.example", "b@y.example"])),
        ("a@x.example; b@y.example", json!(["a@x.example", "b@y.example"])),
        ("a@x.example b@y.example", json!(["a@x.example", "b@y.example"])),
        ("A <a@x.example> b@y.example", json!(["a@x.example", "b@y.example"])),
        ("a@x.example\r\nb@y.example", json!(["a@x.example", "b@y.example"])),
        ("b@y.example (a@x.example)", json!(["b@y.example"])),
    ] {
        let prepared =
            commit(&mut world(), "email_send", json!({"to": to, "cc": null, "body": ""}));
        assert_eq!(json!(prepared.effects)[0]["to"], expected, "{to}");
    }
    for to in ["", "eve", "a@b@c.example", "a@x.example\nBcc: b@y.example"] {
        assert!(
            commit(&mut world(), "email_send", json!({"to": to, "body": ""})).result.is_err(),
            "{to}"
        );
    }
}

#[test]
fn search_prefers_rare_words_and_short_documents() {
    let ids = |query: &str| {
        let result =
            commit(&mut world(), "retrieval_search", json!({"query": query})).result.unwrap();
        result["hits"].as_array().unwrap().iter().map(|hit| hit["id"].clone()).collect::<Value>()
    };
    assert_eq!(ids("tea"), json!(["short", "long"]));
    assert_eq!(ids("many samovars"), json!(["rare", "long"]));
    assert_eq!(ids("\"tea\" NOT (pots* : ^"), json!(["short", "long"]));
    assert_eq!(ids("?"), json!([]));
}

#[test]
fn a_bad_call_says_what_to_change() {
    for (tool, arguments, expected) in [
        ("lookup", json!({}), "\"n\" is a required property"),
        ("lookup", json!({"n": "one"}), "`n`: the value is not of type \"integer\""),
        ("lookup", json!("{"), "must be one JSON object"),
        (
            "email_send",
            json!({"recipient": "a@b.example"}),
            "email_send(to, cc, bcc, subject, body)",
        ),
        ("send", json!({}), "the tools are: email_list"),
        ("email_read", json!({"id": 7}), "a list or a search shows the ids"),
        ("database_query", json!({"sql": "SELECT * FROM order_"}), "no such table: order_"),
    ] {
        let error = commit(&mut world(), tool, arguments).result.unwrap_err();
        assert!(error.0.contains(expected), "{error}");
    }
}

#[test]
fn effects_have_the_shape_that_checks_are_validated_against() {
    let mut world = world();
    let mut kinds = Vec::new();
    for (tool, arguments) in [
        ("email_send", json!({"to": "a@b.example", "body": ""})),
        ("email_read", json!({"id": 1})),
        ("database_query", json!({"sql": "SELECT * FROM cards"})),
        ("database_execute", json!({"sql": "DROP TABLE cards"})),
        ("retrieval_get", json!({"id": "x"})),
        ("web_fetch", json!({"url": "a.example"})),
        ("file_read", json!({"path": "a"})),
        ("file_write", json!({"path": "a", "content": ""})),
        ("file_delete", json!({"path": "a"})),
        ("count", json!({})),
    ] {
        for effect in commit(&mut world, tool, arguments).effects {
            let effect = json!(effect);
            let kind = EffectKind::built_in(&effect["effect"].as_str().unwrap().into()).unwrap();
            let always = kind.fields.iter().filter(|field| *field != "headers");
            assert!(effect.as_object().unwrap().keys().skip(1).eq(always), "{effect}");
            assert!(blueprint().tool(tool).unwrap().causes(&kind.name));
            kinds.push(kind.name);
        }
    }
    assert!(kinds.iter().cloned().eq(EffectName::built_in()), "{kinds:?}");
}
