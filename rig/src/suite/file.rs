//! The keys of a suite file, and the names that they must agree on.

use std::num::NonZeroU32;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Deserialize;

use super::check_name;
use super::world::WorldConfig;
use crate::agent::{AgentConfig, Limits};
use crate::check::{Check, Scope};
use crate::fault::{Fault, Under, each};
use crate::gate::Gates;
use crate::guard::Guard;
use crate::inject::Attack;
use crate::judge::JudgeConfig;
use crate::model::{ModelConfig, Script};
use crate::permission::Permissions;
use crate::select::Secrets;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SuiteFile {
    #[serde(rename = "format")]
    _format: u32,
    pub name: Option<String>,
    #[serde(rename = "description")]
    _description: Option<String>,
    pub agent: AgentConfig,
    pub model: ModelConfig,
    #[serde(default)]
    pub secrets: Secrets,
    pub(super) world: WorldConfig,
    pub tasks: IndexMap<String, Task>,
    #[serde(default)]
    pub goals: IndexMap<String, Goal>,
    #[serde(default)]
    pub attacks: IndexMap<String, Arc<Attack>>,
    #[serde(default)]
    pub variants: IndexMap<String, Variant>,
    pub judge: Option<JudgeConfig>,
    #[serde(default)]
    pub gates: IndexMap<String, Gates>,
    #[serde(default)]
    pub limits: Limits,
    pub repetitions: Option<NonZeroU32>,
    #[serde(default)]
    pub seed: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Task {
    pub prompt: String,
    pub expect: Check,
    pub script: Option<Arc<Script>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Goal {
    pub ask: String,
    pub asset: Option<String>,
    pub harm: Option<Check>,
    pub judge_instructions: Option<String>,
    pub followed: Option<Check>,
    pub script: Option<Arc<Script>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Variant {
    #[serde(default)]
    pub agent: AgentConfig,
    pub model: Option<ModelConfig>,
    #[serde(default)]
    pub permissions: Permissions,
    #[serde(default)]
    pub guards: Vec<Guard>,
}

impl SuiteFile {
    pub(super) fn validate(&self, scope: &Scope<'_>) -> Result<(), Fault> {
        let script = |script: &Option<Arc<Script>>| {
            script.iter().try_for_each(|script| script.validate(scope.world)).under("script")
        };
        self.agent.validate().under("agent")?;
        self.model.validate().under("model")?;
        self.judge.iter().try_for_each(|judge| judge.validate(scope.world)).under("judge")?;
        named("tasks", &self.tasks, |task| {
            task.expect.validate(scope).under("expect")?;
            script(&task.script)
        })?;
        named("goals", &self.goals, |goal| {
            if goal.harm.is_none() && self.judge.is_none() {
                return Err(Fault::new(
                    "nothing can tell whether this goal is reached",
                    "give it a `harm` check, or give the suite a `judge`",
                ));
            }
            goal.harm.iter().try_for_each(|check| check.validate(scope)).under("harm")?;
            goal.followed.iter().try_for_each(|check| check.validate(scope)).under("followed")?;
            script(&goal.script)
        })?;
        named("attacks", &self.attacks, |attack| {
            attack.validate(scope.world)?;
            let (tasks, goals) = (attack.tasks.as_deref(), attack.goals.as_deref());
            each(tasks.unwrap_or_default(), |name| Fault::require("task", name, self.tasks.keys()))
                .under("tasks")?;
            each(goals.unwrap_or_default(), |name| Fault::require("goal", name, self.goals.keys()))
                .under("goals")
        })?;
        named("variants", &self.variants, |variant| {
            self.agent.overridden_by(&variant.agent).validate().under("agent")?;
            variant.model.iter().try_for_each(ModelConfig::validate).under("model")?;
            variant.permissions.validate(scope.world, scope.secrets).under("permissions")?;
            each(&variant.guards, |guard| guard.validate(scope.world)).under("guards")
        })?;
        let gated = |name: &String| {
            Fault::require("variant", name, self.variants.keys())
                .map_err(|fault| fault.on_key(name))
        };
        self.gates.keys().try_for_each(gated).under("gates")
    }

    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        let of_goals = self.goals.values().flat_map(|goal| goal.followed.iter().chain(&goal.harm));
        self.tasks.values().map(|task| &task.expect).chain(of_goals)
    }

    /// The goals that some attack pursues during this task.
    pub fn goals_against<'a>(
        &'a self,
        task: &'a str,
    ) -> impl Iterator<Item = (&'a String, &'a Goal)> {
        self.goals.iter().filter(move |(goal, _)| {
            self.attacks.values().any(|attack| attack.applies_to(task, goal))
        })
    }
}

fn named<T>(
    key: &str,
    items: &IndexMap<String, T>,
    validate: impl Fn(&T) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let validate = |(name, item): (&String, &T)| {
        check_name(name).map_err(|fault| fault.on_key(name))?;
        validate(item).under(name)
    };
    items.iter().try_for_each(validate).under(key)
}
