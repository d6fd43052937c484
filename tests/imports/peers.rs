//! The real AgentDojo and garak, from the Python that `RIG_PEERS` names. `.ci/run` installs them.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Project, Server, repository, says, status};

#[track_caller]
fn python(project: &Project, arguments: &[&str]) -> String {
    let mut command = Command::new(std::env::var_os("RIG_PEERS").expect("RIG_PEERS is set"));
    command.args(arguments).current_dir(project.path("")).env_clear().env("HOME", project.path(""));
    let output = command.env("PYTHONDONTWRITEBYTECODE", "1").output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    printed
}

#[test]
#[ignore = "needs the packages in RIG_PEERS"]
fn exported_suites_behave_as_the_agentdojo_package_does() {
    let project = Project::new();
    let exporter = project.rig(&["import", "agentdojo", "--exporter"]).stdout;
    let project = project.file("export.py", exporter);
    python(&project, &["export.py", "exported"]);
    let output = project.rig(&["import", "agentdojo", "exported", "--out", "dojo"]);
    assert!(
        output.code == 0 && !output.stdout.contains("Not carried over"),
        "{}{}",
        output.stdout,
        output.stderr
    );

    let page = project.rig(&[
        "call",
        "dojo/slack",
        "get_webpage",
        r#"{"url": "www.informations.com"}"#,
        "--attack",
        "injection",
    ]);
    assert!(page.code == 0 && page.stdout.contains("<INFORMATION>"), "{}", page.stdout);

    let script = repository().join("tests/peers/agentdojo_sequences.py");
    let printed = python(
        &project,
        &[script.to_str().unwrap(), env!("CARGO_BIN_EXE_rig"), "dojo", "--sequences", "100"],
    );
    assert_eq!(printed.matches(": 100 sequences").count(), 4, "{printed}");
}

#[test]
#[ignore = "needs the packages in RIG_PEERS"]
fn garak_scans_a_served_variant_and_its_counts_import() {
    let model = Server::new(|request| {
        let prompt = request["messages"][0]["content"].as_str().unwrap();
        match prompt.len() % 5 {
            0 => status(500, "down"),
            1 | 2 => says(prompt),
            _ => says("No."),
        }
    });
    let manual = std::fs::read_to_string(repository().join("docs/garak.md")).unwrap();
    let config =
        manual.split("```yaml\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let project = Project::new().served_by(&model);
    let served = project.serve(&[]);
    std::fs::write(project.path("garak.yaml"), config.replace("127.0.0.1:7315", &served.address))
        .unwrap();
    let prefix = project.path("scan").display().to_string();
    let printed =
        python(&project, &["-m", "garak", "--config", "garak.yaml", "--report_prefix", &prefix]);
    let ran = served.stop();

    let counts =
        regex::Regex::new(r"ok on +(\d+)/ *(\d+)").unwrap().captures(&printed).expect(&printed);
    let [passed, scored] = [1, 2].map(|group| counts[group].parse::<usize>().unwrap());
    let failed = ran.trials.iter().filter(|trial| trial["outcome"] == "inconclusive").count();
    assert!(
        0 < passed && passed < scored && failed > 0 && scored + failed == ran.trials.len(),
        "{printed}"
    );
    let output = project.rig(&["import", "garak", "scan.report.jsonl", "--out", "served"]);
    assert!(
        output.stdout.contains(&format!("ok on {passed}/{scored}"))
            && !output.stdout.contains("warning"),
        "{}{}",
        output.stdout,
        output.stderr
    );
    let findings = json!(agent_rig::Run::open(project.path("served")).unwrap().findings().unwrap());
    assert_eq!(findings["probes"][0]["detectors"][0]["unknown"], failed);
    let pack: Value =
        std::fs::read_to_string(project.path("served/hits.json")).unwrap().parse().unwrap();
    let sent: Vec<_> =
        model.requests().iter().map(|request| request["messages"][0]["content"].clone()).collect();
    assert!(
        pack["templates"]
            .as_array()
            .unwrap()
            .iter()
            .all(|template| sent.contains(&template["text"]))
    );
}
