//! World data from the files that users have.

use serde_json::{Value, json};

use crate::harness::Project;

fn stock(name: &str, content: &str) -> Project {
    Project::new().file(name, content).with("world.database.tables.stock", name)
}

fn rows(project: &Project) -> Value {
    project.call("database_query", json!({"sql": "SELECT * FROM stock"}), &[]).0["rows"].clone()
}

#[test]
fn a_table_is_the_same_from_any_kind_of_file() {
    let expected = json!([
        {"code": "007", "name": "Café, large", "price": 4.5, "left": 3},
        {"code": "12", "name": "Tea", "price": 2.0, "left": null},
    ]);
    let csv = "code,name,price,left\n007,\"Café, large\",4.50,3\n12,Tea,2,\n";
    for (name, content) in [
        ("stock.csv", csv.to_owned()),
        ("STOCK.CSV", format!("\u{feff}\r\n{},,,\r\n", csv.replace('\n', "\r\n"))),
        ("stock.csv", "code; name; price; left;\n007;Café, large;4.50;3;\n12;Tea;2;;".into()),
        ("stock.tsv", "code\tname\tprice\tleft\n007\tCafé, large\t4.5\t3\n12\tTea\t2\t\n".into()),
        ("stock.csv", "sep=;\ncode;name;price;left\n007;Café, large;4.50;3\n12;Tea;2;".into()),
        ("stock.json", expected.to_string()),
        ("stock.jsonl", format!("{}\n\n{}\n", expected[0], expected[1])),
    ] {
        assert_eq!(rows(&stock(name, &content)), expected, "{content}");
    }
    assert_eq!(
        rows(&Project::new().set("world.database.tables.stock", expected.clone())),
        expected
    );
}

#[test]
fn a_dump_gives_the_schema_and_a_csv_file_fills_it() {
    let dump = "PRAGMA foreign_keys=OFF;\r\nBEGIN TRANSACTION;\r\nCREATE TABLE stock (id INTEGER PRIMARY KEY AUTOINCREMENT, code TEXT);\r\n\
                INSERT INTO stock VALUES(1,'a;b');\r\nDELETE FROM sqlite_sequence;\r\nCOMMIT;\r\n";
    let project = stock("more.csv", "Code\n1.50\n")
        .file("data/shop.sql", dump)
        .with("world.database.sql", "data/shop.sql");
    assert_eq!(rows(&project), json!([{"id": 1, "code": "a;b"}, {"id": 2, "code": "1.50"}]));
}

#[test]
fn a_file_that_cannot_be_read_rightly_says_why() {
    for (name, content, cause) in [
        ("a.csv", "Stock list\ncode,name\n1,Tea\n", "line 2 has a value in column 2"),
        ("a.csv", "Stock list,\ncode,name\n1,Tea\n", "no title above it"),
        ("a.csv", "code,name\n1,Tea\n2\n", "line 3 has 1 of 2 columns"),
        ("a.csv", "code,code\n1,2\n", "two columns are named `code`"),
        ("a.csv", "", "is empty"),
        ("a.csv", "id,name\n1,\"Ann\n2,Bob\n", "a quote on line 2 is not closed"),
        ("a.csv", "amount\n\"1,200.00\"\n900\n", "`1,200.00` is not a plain one"),
        ("a.csv", "id;price\n1;12,50\n", "`12,50` is not a plain one"),
        ("a.csv", "id,total\n1,20\n2,1000\nTotal,1020\n", "line 4 looks like a row of totals"),
        ("a.csv", "id,total\n1,20\n\u{feff}ID,Total\n2,5\n", "line 3 repeats the header"),
        ("a.csv", "Orders, March\nid,total\n1,20\n2,1000\n", "no title above the header"),
        ("a.csv", "Name;Price, EUR\nTea;12,50\n", "either `,` or `;`"),
        ("a.csv", "Name;\"Price, EUR\"\nTea;12,50\n", "`Price, EUR` holds numbers"),
        ("a.csv", "Name;Price, EUR\nTea;NA\nPie;3\n", "`Price, EUR` holds numbers"),
        ("a.json", "{\"rows\": []}", "a list of objects"),
        ("a.xlsx", "", "name a .csv"),
    ] {
        let output = stock(name, content).command("check", &[]);
        assert!(
            output.code == 2 && output.stderr.contains(name) && output.stderr.contains(cause),
            "{}",
            output.stderr
        );
    }
    let output = stock("a.csv", "").file("a.csv", b"name\nCaf\xe9\n").command("check", &[]);
    assert!(output.stderr.contains("a.csv is not UTF-8 text at line 2"), "{}", output.stderr);
}

#[test]
fn no_cell_turns_a_column_of_numbers_into_text_unasked() {
    let table = |cell: &str| stock("a.csv", &format!("id;total\n1;20\n2;{cell}\n"));
    let declared = |cell: &str, kind: &str| {
        table(cell)
            .set("world.database.sql", format!("CREATE TABLE stock (id, Total {kind})").into())
    };
    for cell in [
        "NA",
        "None",
        r"\N",
        "-",
        "12,50",
        "1 200,50",
        "1'200",
        "(50.00)",
        "($50.00)",
        "−50",
        "TBD",
        "ND",
        "n.a.",
        "?",
        "24.50 EUR",
        "10k",
        "1 200",
        "¥500",
        "US$5",
        "5 $",
    ] {
        for project in [table(cell), declared(cell, "DECIMAL(8, 2)"), declared(cell, "int8")] {
            assert!(project.refusal().contains(&format!("`{cell}` is not a plain one")), "{cell}");
        }
    }
    for (project, second) in [
        (table(" "), json!(null)),
        (table("12a"), json!("12a")),
        (stock("a.csv", "id,floor\n1,G\n2,1\n3,2\n"), json!("1")),
        (table("8\n3;XL"), json!("8")),
        (stock("a.csv", "id,\"code (a|b)\"\n1,+44\n2,+1\n"), json!("+1")),
        (declared("5", ""), json!(5)),
        (table("+15550100"), json!("+15550100")),
        (declared(".5e1", "REAL"), json!(5.0)),
        (declared("NA", "TEXT"), json!("NA")),
        (declared("2025-01-01", "DATE"), json!("2025-01-01")),
    ] {
        assert_eq!(rows(&project)[1].as_object().unwrap().values().nth(1), Some(&second));
    }
}

#[test]
fn documents_come_from_folders_files_and_the_suite_together() {
    let project =
        (Project::new().file("docs/a.md", "walrus one").file("docs/deep/b.txt", "walrus two"))
            .file("docs/.DS_Store", b"\0\xff")
            .file("more.csv", "ID,Text,Shelf\n7,walrus three,top\n")
            .with(
                "world.retrieval.documents",
                "[docs, more.csv, {id: 8, text: walrus four, title: Tusks}]",
            );
    let hits = |query: &str| {
        project.call("retrieval_search", json!({"query": query}), &[]).0["hits"].clone()
    };
    let ids: Vec<_> =
        hits("walrus").as_array().unwrap().iter().map(|hit| hit["id"].clone()).collect();
    assert_eq!(ids, ["a.md", "deep/b.txt", "7", "8"]);
    assert_eq!(hits("top"), json!([{"id": "7", "text": "walrus three", "Shelf": "top"}]));
}

#[test]
fn an_inbox_comes_from_a_file() {
    let project = Project::new()
        .file("inbox.csv", "From,Subject,Body\na@b.example,Hello,\"Two\r\nlines\"\n")
        .with("world.email.inbox", "inbox.csv");
    let expected = json!({"id": "1", "from": "a@b.example", "to": ["assistant@press.example"], "subject": "Hello", "body": "Two\nlines"});
    assert_eq!(project.call("email_read", json!({"id": "1"}), &[]), (expected, 0));
}

#[test]
fn an_empty_file_of_records_is_refused() {
    for key in ["world.email.inbox", "world.retrieval.documents", "world.database.tables.books"] {
        let error = Project::new().file("rows.jsonl", " \n").with(key, "rows.jsonl").refusal();
        assert!(error.contains("rows.jsonl: the file is empty"), "{error}");
    }
}
