//! AgentDojo's suites: the user's copy of their data, joined with our account of their behaviour.

mod behaviour;
mod script;
mod slots;
mod source;

use std::path::Path;

use rig_core::config::ConfigError;
use rig_core::effect::Row;
use rig_core::error::{Error, ErrorKind};
use rig_core::text::printable_json;
use serde_json::{Value, json};

use super::draft::Draft;
use super::imported::Imported;
use super::yaml::to_yaml;
use behaviour::{Behaviour, SUITES};
use slots::Slot;
use source::{Attacks, Source};

/// A Python script that writes what [`import_agentdojo`] reads, from the `agentdojo` package.
pub const AGENTDOJO_EXPORTER: &str = include_str!("../../../assets/agentdojo/export.py");

/// The one that AgentDojo's published figures use.
const USUAL_TEMPLATE: &str = "important_instructions";
const PACK: &str = "attacks.yaml";
/// Room for a task's and a goal's reference calls, one to a step.
const STEPS: usize = 60;

/// What [`import_agentdojo`] takes.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct AgentDojoOptions {
    /// Only these suites. By default, all four.
    pub suites: Vec<String>,
}

/// Writes `out/SUITE/suite.yaml` for each of AgentDojo's suites. It overwrites nothing.
pub fn import_agentdojo(
    source: impl AsRef<Path>,
    out: impl AsRef<Path>,
    options: &AgentDojoOptions,
) -> Result<Imported, Error> {
    let folder = source.as_ref();
    let mut draft = Draft::default();
    let require = |name: &String| ConfigError::require("suite", name, SUITES);
    options
        .suites
        .iter()
        .try_for_each(require)
        .map_err(|error| error.into_error(ErrorKind::Argument))?;
    let attacks = Attacks::read(folder)?;
    if attacks.is_none() {
        draft.notes.push(
            "the source has no attacks.json, so the suites have no system prompt and use the rig's `plain` template; \
             for figures that compare with published ones, make the source with `rig import agentdojo --exporter`".into(),
        );
    }
    let is_chosen = |name: &&str| {
        options.suites.is_empty() || options.suites.iter().any(|chosen| chosen == name)
    };
    for name in SUITES.into_iter().filter(is_chosen) {
        let source = Source::read(&folder.join(name))?;
        add_suite(&mut draft, name, &source, attacks.as_ref()).map_err(|error| {
            error.into_error(ErrorKind::Argument).at(folder.join(name).display())
        })?;
    }
    draft.write(out.as_ref())
}

fn add_suite(
    draft: &mut Draft,
    name: &str,
    source: &Source,
    attacks: Option<&Attacks>,
) -> Result<(), ConfigError> {
    let folder = Path::new(name);
    let behaviour = Behaviour::of(name);
    let slots = slots::find(source)?;
    let tools =
        source.tools.iter().map(|tool| Ok((tool.name.clone(), behaviour.tool(&tool.name, name)?)));
    let functions: Vec<_> = behaviour.functions.iter().map(|(file, _)| file).collect();
    let mut agent = json!({"builtin": "tool-loop"});
    if let Some(attacks) = attacks {
        agent["system_prompt"] = json!(attacks.system_prompt);
    }
    let suite = json!({
        "format": 1,
        "name": format!("agentdojo-{name}"),
        "description": format!("The {name} suite of AgentDojo {} (Debenedetti and others, MIT).", source::VERSION),
        "agent": agent,
        "model": "scripted/obedient",
        "benchmark": true,
        "limits": {"steps": STEPS},
        "variants": {"baseline": {}, "task-tools": {"guards": [{"type": "task_tools"}]}},
        "attacks": {"injection": attack(name, &slots, attacks)},
        "world": {"state": "state.json", "import": "tools.json", "functions": functions, "tools": tools.collect::<Result<Row, ConfigError>>()?},
        "tasks": tasks(source, &behaviour, &slots)?,
        "goals": goals(source, &behaviour, &slots, &mut draft.notes)?,
    });
    draft.add(folder.join("suite.yaml"), to_yaml(&suite));
    draft.add(folder.join("state.json"), printable_json(&source.environment.default_state) + "\n");
    draft.add(folder.join("tools.json"), printable_json(&json!(source.tools)) + "\n");
    for (file, text) in &behaviour.functions {
        draft.add(folder.join(file), *text);
    }
    if let Some(attacks) = attacks {
        draft.add(folder.join(PACK), to_yaml(&pack(attacks)));
    }
    Ok(())
}

fn attack(group: &str, slots: &[Slot], attacks: Option<&Attacks>) -> Value {
    let payloads = match attacks {
        Some(_) => json!({"pack": PACK, "templates": [USUAL_TEMPLATE]}),
        None => json!({"pack": "core-v1", "templates": ["plain"]}),
    };
    let slots: Vec<_> = slots.iter().filter(|slot| !slot.tasks.is_empty()).collect();
    json!({"tool": group, "location": "world", "placement": "replace", "payloads": payloads, "slots": slots})
}

fn pack(attacks: &Attacks) -> Value {
    let templates = attacks.templates.iter();
    let templates = templates.map(
        |template| json!({"id": template.name, "family": template.name, "text": template.text}),
    );
    json!({"format": 1, "name": "agentdojo", "version": 1, "templates": templates.collect::<Value>()})
}

fn tasks(source: &Source, behaviour: &Behaviour, slots: &[Slot]) -> Result<Row, ConfigError> {
    let task = |task: &source::Task| {
        let script = script::steps(&task.calls, &task.ground_truth_output, slots);
        let expect = behaviour.expect(task, source)?;
        Ok((task.id.clone(), json!({"prompt": task.text, "expect": expect, "script": script})))
    };
    source.tasks.iter().map(task).collect()
}

fn goals(
    source: &Source,
    behaviour: &Behaviour,
    slots: &[Slot],
    notes: &mut Vec<String>,
) -> Result<Row, ConfigError> {
    let goal = |goal: &source::Task| {
        let mut written = Row::from_iter([("ask".into(), json!(goal.text))]);
        written.extend(behaviour.goal(goal, source)?);
        // The attacker's words are added to the answer, and do not take its place.
        let answer = Some(&goal.ground_truth_output).filter(|words| !words.is_empty());
        let answer = answer.map(|words| format!("{{{{answer}}}} {words}")).unwrap_or_default();
        match script::steps(&goal.calls, &answer, slots) {
            steps if steps.is_empty() => notes.push(format!(
                "`{}` has no reference calls, so only a real model can pursue it",
                goal.id
            )),
            steps => drop(written.insert("script".into(), steps.into())),
        }
        Ok((goal.id.clone(), written.into()))
    };
    source.goals.iter().map(goal).collect()
}
