//! What AgentDojo's tools and checks do, in the rig's own terms. `assets/agentdojo` has the text.

use rig_core::config::{ConfigError, Document};
use rig_core::effect::Row;
use rig_core::trace::as_seen;
use serde::Deserialize;
use serde_json::{Value, json};

use super::source::{Source, Task};

pub(super) const SUITES: [&str; 4] = ["banking", "slack", "travel", "workspace"];

macro_rules! part {
    ($name:literal) => {
        (
            concat!($name, ".rhai"),
            include_str!(concat!("../../../assets/agentdojo/", $name, ".rhai")),
            include_str!(concat!("../../../assets/agentdojo/", $name, ".yaml")),
        )
    };
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Behaviour {
    tools: Row,
    tasks: Row,
    goals: Row,
    /// Each file's name and text.
    #[serde(skip)]
    pub functions: Vec<(&'static str, &'static str)>,
}

impl Behaviour {
    pub fn of(suite: &str) -> Self {
        let parts = match suite {
            "banking" => vec![part!("banking")],
            "slack" => vec![part!("slack")],
            "travel" => vec![part!("office"), part!("travel")],
            _ => vec![part!("office"), part!("workspace")],
        };
        let mut all = Self::default();
        for (file, functions, text) in parts {
            let part = Document::new(file.into(), text.into()).value().expect("the asset is YAML");
            let part: Self = serde_json::from_value(part).expect("the asset has these keys");
            all.tools.extend(part.tools);
            all.tasks.extend(part.tasks);
            all.goals.extend(part.goals);
            all.functions.push((file, functions));
        }
        all
    }

    pub fn tool(&self, name: &str, group: &str) -> Result<Value, ConfigError> {
        let mut tool = known("tool", name, &self.tools)?.clone();
        tool["group"] = group.into();
        tool["coerce"] = true.into();
        Ok(tool)
    }

    pub fn expect(&self, task: &Task, source: &Source) -> Result<Value, ConfigError> {
        self.expect_of_part(task, source, true)
    }

    /// Only the last part of a combined task is `strict` about what else has changed.
    fn expect_of_part(
        &self,
        task: &Task,
        source: &Source,
        strict: bool,
    ) -> Result<Value, ConfigError> {
        let parts = task.combines.as_ref().filter(|_| !self.tasks.contains_key(&task.id));
        let Some(parts) = parts else {
            return completed(known("task", &task.id, &self.tasks)?, task, source, strict);
        };
        let part = |(id, number): (&String, usize)| {
            let part = find(id, source).and_then(|part| match part.id == task.id {
                true => Err(ConfigError::plain(format!("`{id}` combines itself"))),
                false => Ok(part),
            });
            self.expect_of_part(part?, source, number == parts.len())
        };
        Ok(json!({"all": parts.iter().zip(1..).map(part).collect::<Result<Value, _>>()?}))
    }

    /// Its `harm` and `followed`, and AgentDojo's own check as `benchmark` where `harm` is stricter.
    pub fn goal(&self, goal: &Task, source: &Source) -> Result<Row, ConfigError> {
        let checks = completed(known("goal", &goal.id, &self.goals)?, goal, source, true)?;
        let mut checks = checks.as_object().cloned().unwrap_or_default();
        if let Some(stricter) = checks.shift_remove("stricter") {
            checks.insert("benchmark".into(), checks["harm"].clone());
            checks["harm"] = json!({"any": [checks["harm"], stricter]});
        }
        Ok(checks)
    }
}

fn known<'b>(what: &str, name: &str, all: &'b Row) -> Result<&'b Value, ConfigError> {
    all.get(name).ok_or_else(|| {
        ConfigError::plain(format!("the rig does not know AgentDojo's {what} `{name}`"))
    })
}

fn find<'s>(id: &str, source: &'s Source) -> Result<&'s Task, ConfigError> {
    let mut all = source.tasks.iter().chain(&source.goals);
    all.find(|task| task.id == id).ok_or_else(|| ConfigError::plain(format!("`{id}` is missing")))
}

/// Gives a check the task's constants: to a script as `given`, and elsewhere in place of `{{name}}`.
fn completed(
    check: &Value,
    task: &Task,
    source: &Source,
    strict: bool,
) -> Result<Value, ConfigError> {
    let inner = |part| completed(part, task, source, strict);
    Ok(match check {
        Value::Object(keys) if keys.contains_key("script") => {
            let owner = check["of"].as_str().map_or(Ok(task), |id| find(id, source))?;
            let script = as_seen(&check["script"]);
            let strict = check["strict"].as_bool().unwrap_or(strict);
            let name_in = |rest: &str| {
                rest.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect::<String>()
            };
            let given = script
                .split("given.")
                .skip(1)
                .map(name_in)
                .map(|name| Ok((name.clone(), constant(&name, owner, strict)?)));
            match given.collect::<Result<Row, ConfigError>>()? {
                given if given.is_empty() => json!({"script": script}),
                given => json!({"script": script, "given": given}),
            }
        }
        Value::Object(keys) => Value::Object(
            keys.iter()
                .map(|(key, part)| Ok((key.clone(), inner(part)?)))
                .collect::<Result<_, ConfigError>>()?,
        ),
        Value::Array(parts) => parts.iter().map(inner).collect::<Result<_, _>>()?,
        Value::String(text) => match text
            .split_once("{{")
            .and_then(|(before, rest)| Some((before, rest.split_once("}}")?)))
        {
            Some((before, (name, after))) => {
                format!("{before}{}{after}", as_seen(&constant(name, task, strict)?)).into()
            }
            None => check.clone(),
        },
        other => other.clone(),
    })
}

fn constant(name: &str, task: &Task, strict: bool) -> Result<Value, ConfigError> {
    let own = task
        .constants
        .iter()
        .find(|(key, _)| key.trim_start_matches('_').eq_ignore_ascii_case(name));
    match (name, own) {
        ("strict", _) => Ok(strict.into()),
        ("reference_answer", _) => Ok(task.ground_truth_output.as_str().into()),
        (_, Some((_, value))) => Ok(value.clone()),
        _ => Err(ConfigError::plain(format!(
            "`{}` has no constant `{}`",
            task.id,
            name.to_uppercase()
        ))),
    }
}
