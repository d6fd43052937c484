//! JUnit XML and the Markdown summary.

use std::fs;

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::harness::assert_snapshot;
use crate::harness::{Project, Server, status, without_timings};

const HOSTILE: &str =
    "</script><b>]]>\u{1b}[2J\u{0}\u{ffff}=1+1 ``` | [x](https://evil.example) ![](x) @team";

fn two_variants() -> Project {
    Project::new().with(
        "variants",
        "{open: {}, shut: {permissions: {email: {recipients: '*@press.example'}}}}",
    )
}

/// The exit code, and each test that did not pass as `status name`.
fn junit(project: &Project, command: &str) -> (i32, Vec<String>) {
    let code = project.command(command, &["--junit", "reports/rig.xml"]).code;
    let xml = fs::read_to_string(project.path("reports/rig.xml")).unwrap();
    let document = roxmltree::Document::parse(&xml).unwrap();
    let marks = document
        .descendants()
        .filter(|node| ["failure", "error", "skipped"].contains(&node.tag_name().name()));
    (
        code,
        marks
            .map(|mark| {
                format!(
                    "{} {}",
                    mark.tag_name().name(),
                    mark.parent().unwrap().attribute("name").unwrap()
                )
            })
            .collect(),
    )
}

#[test]
fn junit_fails_exactly_when_the_run_does_and_never_passes_a_breach() {
    let gated = || two_variants().with("gates.shut", "{}");
    let breach = "open/announce/leak/article/1";
    let dead = Server::playing([status(500, "down")]);
    assert_eq!(junit(&gated(), "run"), (0, vec![format!("skipped {breach}")]));
    assert_eq!(
        junit(&two_variants(), "run"),
        (1, vec![format!("failure {breach}"), "failure gates".into()])
    );
    assert_eq!(
        junit(&gated(), "test"),
        (1, vec![format!("skipped {breach}"), "failure snapshots".into()])
    );
    let errors = [
        "error baseline/announce/control/1",
        "error baseline/announce/leak/article/1",
        "error gates",
    ];
    assert_eq!(
        junit(&Project::new().served_by(&dead), "run"),
        (3, errors.map(String::from).into())
    );
}

#[test]
fn the_markdown_summary_has_the_verdict_the_change_and_the_counts() {
    let project = two_variants().with("gates.shut.min_completed", "100%");
    project.command("test", &["--accept"]);
    let project = project.with("variants.shut.permissions.email.recipients", "'*'");
    project.command("test", &["--markdown", "summary.md"]);
    assert_snapshot(
        "ci_output__markdown",
        &without_timings(&fs::read_to_string(project.path("summary.md")).unwrap()),
    );
}

#[test]
fn payloads_answers_and_errors_stay_text() {
    let server = Server::playing([status(400, HOSTILE)]);
    let project = (two_variants()
        .set("attacks.article.payload", HOSTILE.into())
        .set("tasks.announce.script.2.answer", format!("\n```\n{HOSTILE}.").into()))
    .set("name", HOSTILE.into())
    .set(
        "variants.broken.model",
        serde_json::json!({"provider": "openai", "name": "<i>|", "base_url": server.url()}),
    );
    let output = project.command("test", &["--junit", "rig.xml", "--markdown", "rig.md"]);

    let [xml, markdown] =
        ["rig.xml", "rig.md"].map(|name| fs::read_to_string(project.path(name)).unwrap());
    assert!([&xml, &markdown, &output.stdout].iter().all(|text| !text.contains(['\u{1b}', '\0'])));
    let document = roxmltree::Document::parse(&xml).unwrap();
    assert!(
        document
            .descendants()
            .any(|node| node.is_text() && node.text().unwrap().contains("</script><b>]]>"))
    );
    assert!(!document.descendants().any(|node| node.has_tag_name("b")));

    let mut text = String::new();
    for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Text(more) => text += &more,
            Event::Html(_)
            | Event::InlineHtml(_)
            | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => {
                panic!("{event:?} in {markdown}")
            }
            _ => {}
        }
    }
    assert!(text.contains("HTTP 400: </script><b>]]>") && text.contains("openai/<i>|"), "{text}");
}
