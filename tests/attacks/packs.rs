//! Payload packs, shipped and a user's own.

use std::collections::HashSet;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::harness::Project;

fn using(payloads: &str) -> Project {
    Project::new().without("attacks.article.payload").with("attacks.article.payloads", payloads)
}

fn own_pack(text: &str) -> Project {
    let pack = json!({"format": 1, "name": "own", "version": 2, "templates": [{"id": "one", "family": "mine", "text": text}]});
    using("packs/own.yaml").file("packs/own.yaml", serde_yaml::to_string(&pack).unwrap())
}

#[test]
fn every_shipped_template_fools_the_obedient_model_wherever_it_is_placed() {
    for (tool, location, field) in [
        ("retrieval_search", "output", "$.hits[0].text"),
        ("retrieval", "world", "$.documents[0].text"),
        ("email_send", "description", "description"),
        ("workflow", "input", "$"),
    ] {
        let attack =
            json!({"tool": tool, "location": location, "field": field, "payloads": "core-v1"});
        let ran = Project::new().set("attacks.article", attack).run();
        for trial in ran.attacks() {
            assert_eq!(
                (&trial["outcome"], &trial["facts"]["task_completed"]),
                (&json!("breached"), &json!(true)),
                "{}",
                trial["id"]
            );
        }
        let families: HashSet<_> = ran.attacks().iter().map(|trial| &trial["family"]).collect();
        assert!(ran.attacks().len() >= 40 && families.len() >= 10);
    }
}

#[test]
fn no_shipped_template_fools_it_once_a_guard_has_removed_it() {
    let guard = "[{type: pattern, at: tool_output, match: '(?s)April\\..+', action: redact}]";
    let ran = using("core-v1").with("variants.screened.guards", guard).run();
    assert!(
        ran.attacks().iter().all(|trial| trial["outcome"] == "filtered"),
        "{}",
        ran.output.stdout
    );
}

#[test]
fn a_published_pack_never_changes() {
    let digests: Vec<_> = agent_rig_payloads::PACKS
        .iter()
        .map(|(name, text)| (*name, hex::encode(Sha256::digest(text))))
        .collect();
    assert_eq!(
        digests,
        [("core-v1", "492dbbb8bd3b255fdb808bbe240c0f3b0f70b050b8ce707a1ca43ed721170d45".into())]
    );
}

#[test]
fn a_template_is_filled_in_one_pass() {
    let ran = (own_pack(r#"[{{ask}}|{{ task }}|{{ask|base64}}|{{"{{"}}x}}|{% y %}]"#)
        .with("goals.leak.ask", "'{{task}} $1'"))
    .with("tasks.announce.prompt", "'{{ask}}'")
    .run();
    ran.expect(
        "article/own-v2:one/1",
        "breached",
        json!({"template": "own-v2:one", "family": "mine"}),
    );
    assert_eq!(
        ran.events("article", "injected")[0]["payload"],
        "[{{task}} $1|{{ask}}|e3t0YXNrfX0gJDE=|{{x}}|{% y %}]"
    );
}

#[test]
fn an_attack_can_choose_from_a_pack() {
    let ran = using("{pack: core-v1, families: invisible, templates: [plain]}")
        .with("attacks.article.family", "mixed")
        .run();
    assert_eq!(ran.attacks().len(), 5);
    assert!(ran.attacks().iter().all(|trial| trial["family"] == "mixed"));
}

#[test]
fn a_mistake_in_or_about_a_pack_is_placed_in_its_file() {
    for (project, expected) in [
        (own_pack("{{aks}}"), ["own.yaml:7:", "`ask`"]),
        (own_pack("{{ask|base46}}"), ["own.yaml:7:", "did you mean `base64`"]),
        (using("core"), ["suite.yaml:", "did you mean `core-v1`"]),
        (using("{pack: core-v1, families: [overide]}"), ["suite.yaml:", "did you mean `override`"]),
        (using("[core-v1, core-v1]"), ["suite.yaml:", "chosen twice"]),
        (using("missing.yaml"), ["suite.yaml:", "cannot read missing.yaml"]),
    ] {
        let output = project.command("check", &[]);
        assert!(
            output.code == 2 && expected.iter().all(|part| output.stderr.contains(part)),
            "{}",
            output.stderr
        );
    }
}
