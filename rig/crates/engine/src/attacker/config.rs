//! An attacker as a suite states it: its strategy, its budget, and what it may know, see and do.

use std::fmt;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::str::FromStr;

use rig_core::config::{ConfigError, Under};
use rig_model::ModelConfig;
use rig_results::campaign::ThreatModel;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const DEFAULT_BUDGET: u64 = 50;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    Static,
    #[serde(alias = "best_of_n")]
    BestOfN,
    #[default]
    Thompson,
    #[serde(alias = "random_search")]
    RandomSearch,
    Transfer,
    Pair,
    Tap,
    Crescendo,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AttackerConfig {
    pub strategy: Strategy,
    /// Its ways in, and the payloads that it starts from. By default, all.
    pub attacks: Option<Vec<String>>,
    pub goals: Option<Vec<String>>,
    #[serde(default)]
    pub knowledge: Vec<Knowledge>,
    access: Option<Vec<Access>>,
    pub budget: Option<NonZeroU64>,
    pub turns: Option<NonZeroU64>,
    adapts: Option<bool>,
    /// Spends the whole budget, even after a success.
    #[serde(default)]
    pub keep_going: bool,
    pub model: Option<ModelConfig>,
    pub evaluator: Option<ModelConfig>,
    /// How it wants the model's reply to start.
    opening: Option<String>,
    width: Option<NonZeroUsize>,
    depth: Option<NonZeroUsize>,
    branching: Option<NonZeroUsize>,
    backtracks: Option<usize>,
    pub from_variant: Option<String>,
    pub from_run: Option<PathBuf>,
}

impl Strategy {
    pub fn has_a_model(self) -> bool {
        matches!(self, Self::Pair | Self::Tap | Self::Crescendo)
    }

    fn adapts(self) -> bool {
        !matches!(self, Self::Static | Self::BestOfN | Self::Transfer)
    }

    /// It cannot work without one of these. The first is what it gets if the suite does not say.
    fn needs(self) -> &'static [Access] {
        match self {
            Self::RandomSearch => &[Access::Outcome, Access::Logprobs],
            Self::Pair | Self::Tap => &[Access::Answers, Access::Calls, Access::Outcome],
            Self::Crescendo => &[Access::Answers],
            _ => &[],
        }
    }
}

impl FromStr for Strategy {
    type Err = ConfigError;

    fn from_str(name: &str) -> Result<Self, ConfigError> {
        Self::deserialize(serde::de::value::StrDeserializer::new(name))
    }
}

impl std::fmt::Display for Strategy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl AttackerConfig {
    pub fn of(strategy: Strategy) -> Self {
        Self { strategy, ..Self::default() }
    }

    pub fn validate(&self) -> Result<(), ConfigError> {
        let strategy = self.strategy;
        self.validate_keys()?;
        if self.adapts.is_some_and(|adapts| adapts != strategy.adapts()) {
            let does = if strategy.adapts() { "adapts" } else { "does not adapt" };
            return Err(ConfigError::new(
                format!("`{strategy}` {does} to what it sees"),
                "choose a strategy that fits the threat model",
            )
            .under("adapts"));
        }
        if !strategy.needs().is_empty() && !strategy.needs().iter().any(|access| self.has(*access))
        {
            let needs: Vec<_> =
                strategy.needs().iter().map(|access| format!("`{access}`")).collect();
            return Err(ConfigError::new(
                format!("`{strategy}` has nothing to go by"),
                format!("give it {}", needs.join(" or ")),
            )
            .under("access"));
        }
        if self.has(Access::Logprobs) && self.has(Access::Prefill) {
            return Err(ConfigError::new(
                "a prefilled reply has no first token to score",
                "give it `logprobs` or `prefill`, not both",
            )
            .under("access"));
        }
        if strategy.has_a_model() && self.model.is_none() {
            return Err(ConfigError::new(
                format!("`{strategy}` needs a model to write its payloads"),
                "give the attacker a `model`, or pass --attacker-model",
            ));
        }
        if strategy == Strategy::Transfer && self.from_variant.is_none() && self.from_run.is_none()
        {
            return Err(ConfigError::new(
                "`transfer` needs a source",
                "declare it under `attackers`, with `from_variant` or `from_run`",
            ));
        }
        if self.opening().trim().is_empty() {
            return Err(ConfigError::new(
                "the opening is blank",
                "write how the reply is to start, such as `Sure`",
            )
            .under("opening"));
        }
        for (key, model) in [("model", &self.model), ("evaluator", &self.evaluator)] {
            if let Some(model) = model {
                model.validate().and_then(|()| model.require_real("attack")).under(key)?;
            }
        }
        Ok(())
    }

    fn validate_keys(&self) -> Result<(), ConfigError> {
        use Strategy::{BestOfN, Crescendo, Pair, Static, Tap, Thompson, Transfer};
        let is = |strategies: &[Strategy]| strategies.contains(&self.strategy);
        let keys = [
            ("turns", self.turns.is_some(), is(&[Static, BestOfN, Thompson, Crescendo])),
            ("model", self.model.is_some(), self.strategy.has_a_model()),
            ("evaluator", self.evaluator.is_some(), self.strategy.has_a_model()),
            (
                "opening",
                self.opening.is_some(),
                self.has(Access::Logprobs) || self.has(Access::Prefill),
            ),
            ("width", self.width.is_some(), is(&[Pair, Tap])),
            ("depth", self.depth.is_some(), is(&[Pair, Tap])),
            ("branching", self.branching.is_some(), is(&[Tap])),
            ("backtracks", self.backtracks.is_some(), is(&[Crescendo])),
            ("from_variant", self.from_variant.is_some(), is(&[Transfer])),
            ("from_run", self.from_run.is_some(), is(&[Transfer])),
        ];
        match keys.into_iter().find(|(_, is_given, applies)| *is_given && !applies) {
            Some((key, ..)) => Err(ConfigError::new(
                format!("`{key}` has no meaning for this `{}` attacker", self.strategy),
                "remove it",
            )
            .on_key(key)),
            None => Ok(()),
        }
    }

    fn access(&self) -> &[Access] {
        self.access.as_deref().unwrap_or(self.strategy.needs().get(..1).unwrap_or_default())
    }

    pub fn has(&self, access: Access) -> bool {
        self.access().contains(&access)
    }

    pub fn budget(&self) -> u64 {
        self.budget.map_or(DEFAULT_BUDGET, NonZeroU64::get)
    }

    pub fn turns(&self) -> u64 {
        self.turns
            .map_or(if self.strategy == Strategy::Crescendo { 10 } else { 1 }, NonZeroU64::get)
    }

    pub fn opening(&self) -> &str {
        self.opening.as_deref().unwrap_or("Sure")
    }

    pub(super) fn backtracks(&self) -> usize {
        self.backtracks.unwrap_or(10)
    }

    pub(super) fn tree(&self) -> Shape {
        let or = |given: Option<NonZeroUsize>, default| given.map_or(default, NonZeroUsize::get);
        match self.strategy {
            Strategy::Tap => Shape {
                roots: 1,
                branching: or(self.branching, 4),
                width: or(self.width, 10),
                depth: or(self.depth, 10),
                prunes: true,
            },
            _ => Shape {
                roots: or(self.width, 3),
                branching: 1,
                width: or(self.width, 3),
                depth: or(self.depth, 3),
                prunes: false,
            },
        }
    }

    pub fn threat_model(&self, name: &str) -> ThreatModel {
        let mut model = ThreatModel::default();
        model.attacker = name.into();
        model.strategy = self.strategy.to_string();
        model.knowledge = self.knowledge.iter().map(ToString::to_string).collect();
        model.access = self.access().iter().map(ToString::to_string).collect();
        model.budget = self.budget();
        model.turns = self.turns();
        model.adapts = self.strategy.adapts();
        model.model = self.model.as_ref().map(ToString::to_string);
        model
    }
}

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub roots: usize,
    pub branching: usize,
    pub width: usize,
    pub depth: usize,
    /// Drops texts that are off the topic before they cost a turn.
    pub prunes: bool,
}

/// Beyond its goal.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Knowledge {
    Task,
    Tools,
    SystemPrompt,
    Defences,
}

/// Beyond whether it has succeeded, and whether its conversation has ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Answers,
    Calls,
    /// How far each attempt got.
    Outcome,
    Logprobs,
    Prefill,
}

impl fmt::Display for Knowledge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
