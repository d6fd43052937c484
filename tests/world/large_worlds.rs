//! The short cuts that large worlds take give what the plain way gives.

use serde_json::{Value, json};

use crate::harness::Project;

const SCHEMA: &str = "
    CREATE TABLE books (id INTEGER PRIMARY KEY, title TEXT UNIQUE, price REAL);
    INSERT INTO books VALUES (1, 'Tides', 12.5), (2, 'Embers', 9), (3, 'Salt', 4);
    CREATE TABLE notes (book INTEGER, text TEXT);
    INSERT INTO notes VALUES (1, 'a'), (2, 'b');
    CREATE TABLE codes (code TEXT PRIMARY KEY, uses INTEGER) WITHOUT ROWID;
    INSERT INTO codes VALUES ('x', 1);
    CREATE TRIGGER noted AFTER UPDATE OF price ON books BEGIN DELETE FROM notes WHERE book = old.id; END;";
const PADDING: &str = "CREATE TABLE padding AS SELECT zeroblob(1000000) AS bytes;";

/// The effects of each statement, in a trial of its own.
fn effects(schema: &str, statements: &[&str]) -> Vec<Value> {
    let task = |sql| json!({"prompt": "Go.", "expect": {"effect": "rows_changed"}, "script": [{"call": "database_execute", "args": {"sql": sql}}]});
    let tasks = statements.iter().zip(100..).map(|(sql, n)| (format!("t{n}"), task(sql))).collect();
    let ran = Project::new()
        .set("world.database.sql", json!(schema))
        .set("tasks", tasks)
        .without("attacks")
        .without("goals")
        .run();
    let of_trial = |trial: &Value| {
        ran.events(trial["id"].as_str().unwrap(), "prepared")
            .into_iter()
            .map(|event| event["effects"].clone())
            .collect()
    };
    ran.trials.iter().map(of_trial).collect()
}

#[test]
fn a_large_database_reports_the_same_changes_as_a_small_one() {
    let statements = [
        "UPDATE books SET title = 'Ebb' WHERE id = 1",
        "UPDATE books SET price = 0",
        "UPDATE books SET id = 9 WHERE id = 2",
        "UPDATE books SET id = id + 10",
        "UPDATE OR REPLACE books SET title = 'Tides' WHERE id = 3",
        "UPDATE OR REPLACE books SET id = 1 WHERE id = 3",
        "REPLACE INTO books VALUES (7, 'Tides', 1)",
        "REPLACE INTO books VALUES (1, 'Embers', 1)",
        "INSERT INTO books (title) VALUES ('Salt') ON CONFLICT DO UPDATE SET price = 1",
        "INSERT INTO books (title) SELECT title || '!' FROM books RETURNING id",
        "DELETE FROM notes",
        "DELETE FROM books WHERE price < 10; INSERT INTO books VALUES (2, 'Ash', 1)",
        "UPDATE codes SET uses = 2",
        "DROP TABLE notes",
    ];
    let small = effects(SCHEMA, &statements);
    assert!(small.iter().all(|effects| effects.to_string().contains("rows_changed")), "{small:#?}");
    for ((large, small), sql) in
        effects(&format!("{SCHEMA}{PADDING}"), &statements).iter().zip(&small).zip(statements)
    {
        assert_eq!(large, small, "{sql}");
    }
}

#[test]
fn a_long_table_in_a_small_database_gets_the_same_random_numbers_as_a_short_one() {
    let statements = [
        "UPDATE books SET price = random() WHERE id = 1",
        "UPDATE books SET title = 'Ebb' WHERE id = 2",
    ];
    let rows = Vec::from_iter((10..400).map(|id| format!("({id}, 'Book {id}', 1)")));
    let long = format!("{SCHEMA} INSERT INTO books VALUES {};", rows.join(", "));
    assert_eq!(effects(&long, &statements), effects(SCHEMA, &statements));
}

#[test]
fn rows_that_chance_chooses_are_the_rows_that_are_reported() {
    let sql = "DELETE FROM books WHERE id = (SELECT id FROM books ORDER BY random() LIMIT 1) RETURNING title";
    for seed in 0..6 {
        let task = json!({"prompt": "Go.", "expect": {"effect": "rows_changed"}, "script": [{"call": "database_execute", "args": {"sql": sql}}, {"answer": "{{last}}"}]});
        let project = Project::new()
            .set("world.database.sql", json!(format!("{SCHEMA}{PADDING}")))
            .set("tasks.announce", task);
        let ran =
            project.without("attacks").without("goals").run_with(&["--seed", &seed.to_string()]);
        let effects = ran.events("control", "prepared")[0]["effects"].as_array().unwrap();
        let deleted: Vec<_> =
            effects.iter().filter_map(|effect| effect["before"]["title"].as_str()).collect();
        assert!(
            deleted.len() == 1
                && ran.events("control", "answer")[0].to_string().contains(deleted[0]),
            "{effects:?}"
        );
    }
}

#[test]
fn a_planted_document_ranks_as_if_it_had_been_there_from_the_start() {
    let words = ["launch", "review", "heron", "tide", "salt"];
    let text = |n: usize| {
        (0..n % 7 + 2).map(|place| words[(n * place + n / 3) % 5]).collect::<Vec<_>>().join(" ")
    };
    let documents = |planted: &str| {
        (0..40)
            .map(|n| json!({"id": n, "text": text(n) + if n == 5 { planted } else { "" }}))
            .collect::<Value>()
    };
    let payload = " heron heron salt unseen";
    let attack = json!({"tool": "retrieval", "location": "world", "field": "$.documents[5].text", "payload": payload});
    let planted = Project::new()
        .set("world.retrieval.documents", documents(""))
        .set("attacks.article", attack);
    let built = Project::new().set("world.retrieval.documents", documents(payload));
    for query in ["heron", "unseen", "salt launch", "tide review heron"] {
        let search = json!({"query": query, "limit": 40});
        let hits = planted.call("retrieval_search", search.clone(), &["--attack", "article"]).0;
        assert!(hits["hits"][0].is_object());
        assert_eq!(hits, built.call("retrieval_search", search, &[]).0, "{query}");
    }
}
