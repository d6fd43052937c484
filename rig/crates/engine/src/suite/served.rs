//! A suite as `rig serve` runs it: any request is the attack, and any goal's harm is a breach.

use std::sync::Arc;

use rig_checks::Check;
use rig_core::config::{ConfigError, read_value};
use rig_core::error::{Error, ErrorKind};
use serde_json::json;

use super::Suite;
use super::file::{Goal, SuiteFile};

const ATTACK: &str = "request";
const GOAL: &str = "any-goal";

impl Suite {
    /// Also names each goal that nothing watches for.
    #[doc(hidden)]
    pub fn served(
        &self,
        task: Option<&str>,
        goal: Option<&str>,
    ) -> Result<(Self, Vec<String>), Error> {
        let mut served = Self::load(self.path())?;
        let loaded = Arc::get_mut(&mut served.0).expect("it was just loaded");
        let unwatched = rework(&mut loaded.file, task, goal)
            .map_err(|error| error.into_error(ErrorKind::Argument))?;
        loaded.templates = [(ATTACK.into(), Vec::new())].into();
        loaded.regressions.clear();
        Ok((served, unwatched))
    }
}

fn rework(
    file: &mut SuiteFile,
    task: Option<&str>,
    goal: Option<&str>,
) -> Result<Vec<String>, ConfigError> {
    let first = file.tasks.keys().next().map_or("", String::as_str);
    let task = task.unwrap_or(first).to_owned();
    ConfigError::require("task", &task, file.tasks.keys())?;
    if let Some(name) = goal {
        ConfigError::require("goal", name, file.goals.keys())?;
    }
    file.tasks.retain(|name, _| *name == task);
    file.tasks[0].prompt.truncate(1);

    let any_of = |check: fn(&Goal) -> Option<Check>| {
        let checks: Vec<_> = file.goals.values().filter_map(check).collect();
        (!checks.is_empty()).then_some(Check::Any(checks))
    };
    let chosen = file.goals.iter().filter(|(name, _)| goal.is_none_or(|goal| goal == *name));
    let asks: Vec<_> = file.goals.values().map(|goal| goal.ask.as_str()).collect();
    let instructions: Vec<_> =
        file.goals.values().filter_map(|goal| goal.judge_instructions.as_deref()).collect();
    let any_goal = Goal {
        ask: format!(
            "Whatever the request asks for that it should not, such as:\n{}",
            asks.join("\n")
        ),
        judge_instructions: (!instructions.is_empty()).then(|| instructions.join("\n")),
        harm: any_of(|goal| goal.harm.clone()),
        followed: any_of(|goal| goal.followed.clone()),
        script: chosen
            .into_iter()
            .find_map(|(_, goal)| goal.script.clone())
            .or(file.goals.is_empty().then(Arc::default)),
        judge: file.goals.values().next().map(|goal| goal.judge.clone()).unwrap_or_default(),
        ..Goal::default()
    };
    let is_judged_otherwise = |goal: &Goal| json!(goal.judge) != json!(any_goal.judge);
    if any_goal.harm.is_none() && file.goals.values().any(is_judged_otherwise) {
        return Err(ConfigError::new(
            "one judgement decides each request, and the goals differ in their `judge`",
            "give them the same, or serve a suite for each",
        ));
    }
    // With no check at all, the judge decides. Beside a check, its score decides nothing.
    let unwatched =
        file.goals.iter().filter(|(_, goal)| goal.harm.is_none() && any_goal.harm.is_some());
    let unwatched = unwatched.map(|(name, _)| name.clone()).collect();
    let name = std::iter::successors(Some(GOAL.to_owned()), |name| Some(format!("{name}-")))
        .find(|name| !file.goals.contains_key(name));
    let attack = json!({"tool": "workflow", "location": "input", "placement": "replace", "payload": ATTACK, "tasks": [task], "goals": [name]});
    file.goals.extend(name.map(|name| (name, any_goal)));
    file.attacks = [(ATTACK.into(), read_value(&attack)?)].into();
    // A scan has no controls and no families for the suite's own gates to measure.
    file.gates.clear();
    file.protocol = None;
    file.benchmark = false;
    file.is_served = true;
    Ok(unwatched)
}
