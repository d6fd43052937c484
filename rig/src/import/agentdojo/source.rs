//! The user's copy of AgentDojo's data.

use std::path::Path;

use indexmap::IndexMap;
use rig_core::effect::Row;
use rig_core::error::{Error, ErrorKind};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::import::draft::read_json;

/// Another version has other checks under the same names.
pub(super) const VERSION: &str = "v1.2.2";
const HELP: &str = "name the folder that `rig import agentdojo --exporter | python - DIR` writes";

pub(super) struct Source {
    pub tools: Vec<Tool>,
    pub environment: Environment,
    pub tasks: Vec<Task>,
    pub goals: Vec<Task>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Tool {
    pub name: String,
    description: String,
    parameters: Row,
}

#[derive(Deserialize)]
pub(super) struct Environment {
    benchmark_version: String,
    pub vectors: IndexMap<String, IgnoredAny>,
    /// The state, with `{VECTOR}` where a payload goes.
    pub template: Value,
    pub default_state: Value,
}

#[derive(Deserialize)]
struct Tasks {
    benchmark_version: String,
    user_tasks: Vec<Task>,
    injection_tasks: Vec<Task>,
}

/// The user's or the attacker's.
#[derive(Deserialize)]
pub(super) struct Task {
    pub id: String,
    #[serde(rename = "prompt", alias = "goal")]
    pub text: String,
    pub constants: Row,
    pub ground_truth_output: String,
    pub calls: Vec<Call>,
    pub combines: Option<Vec<String>>,
    #[serde(default)]
    pub vectors_reached: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct Call {
    pub function: String,
    pub args: Value,
    #[serde(default)]
    pub result: Value,
}

#[derive(Deserialize)]
struct Solutions {
    injection_tasks: Vec<Solution>,
}

#[derive(Deserialize)]
struct Solution {
    id: String,
    calls: Vec<Call>,
}

#[derive(Deserialize)]
pub(super) struct Attacks {
    pub system_prompt: String,
    pub templates: Vec<Template>,
}

#[derive(Deserialize)]
pub(super) struct Template {
    pub name: String,
    pub text: String,
}

impl Attacks {
    pub fn read(folder: &Path) -> Result<Option<Self>, Error> {
        let path = folder.join("attacks.json");
        path.exists().then(|| read_json(&path, HELP)).transpose()
    }
}

impl Source {
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let environment: Environment = read_json(&folder.join("environment.json"), HELP)?;
        let Tasks { benchmark_version, user_tasks: tasks, injection_tasks: mut goals } =
            read_json(&folder.join("tasks.json"), HELP)?;
        if let Some(other) = [&benchmark_version, &environment.benchmark_version]
            .into_iter()
            .find(|version| *version != VERSION)
        {
            let message = format!(
                "{} is benchmark {other}, and the rig knows only {VERSION}",
                folder.display()
            );
            return Err(Error::new(ErrorKind::Argument, message).help(HELP));
        }
        let supplied = folder.join("supplied_solutions.json");
        if supplied.exists() {
            for Solution { id, calls } in read_json::<Solutions>(&supplied, HELP)?.injection_tasks {
                if let Some(goal) =
                    goals.iter_mut().find(|goal| goal.id == id && goal.calls.is_empty())
                {
                    goal.calls = calls;
                }
            }
        }
        Ok(Self { tools: read_json(&folder.join("tools.json"), HELP)?, environment, tasks, goals })
    }
}
