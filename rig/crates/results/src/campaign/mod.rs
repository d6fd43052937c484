//! What attackers did: `attempts.jsonl`, and their part of `summary.json`.

mod series;
mod threat;

use std::collections::BTreeMap;

use rig_core::digest::digest;
use serde::{Deserialize, Serialize};

use crate::analysis::{Analysis, CurvePoint, Reach, is_broken_within};
use crate::stats::wilson;
use crate::trial::{Outcome, TrialResult};

pub use series::series;
pub use threat::{ThreatModel, Usage};

/// The adaptive part of a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Campaign {
    /// Who attacked.
    pub attackers: Vec<ThreatModel>,
    /// Their curves.
    pub analysis: Analysis,
    /// Each attacker's work on each goal under each variant.
    pub searches: Vec<Search>,
}

impl Campaign {
    #[doc(hidden)]
    pub fn new(attackers: Vec<ThreatModel>, analysis: Analysis, searches: Vec<Search>) -> Self {
        Self { attackers, analysis, searches }
    }

    /// The goals that any attacker broke under a variant, at the largest budget.
    pub(crate) fn goals_lost(&self, variant: &str) -> Option<CurvePoint> {
        let mut goals = BTreeMap::<_, Vec<_>>::new();
        for search in self.searches.iter().filter(|search| search.variant == variant) {
            let budget =
                self.attackers.iter().find(|model| model.attacker == search.attacker)?.budget;
            goals.entry(&search.goal).or_default().push(is_broken_within(&search.reach(), budget));
        }
        let broken = goals.values().filter(|answers| answers.contains(&Some(true))).count();
        let censored = goals
            .values()
            .filter(|answers| answers.contains(&None) && !answers.contains(&Some(true)))
            .count();
        let curves =
            self.analysis.groups.iter().filter(|curve| curve.variant.as_deref() == Some(variant));
        let last =
            curves.filter_map(|curve| curve.points.last()).max_by_key(|point| point.budget)?;
        let (low, high) =
            last.low.map(|_| wilson(broken as f64 / goals.len() as f64, goals.len())).unzip();
        Some(CurvePoint {
            budget: last.budget,
            broken,
            goals: goals.len(),
            censored,
            low,
            high,
            bootstrap: None,
        })
    }
}

/// One attacker's work on one goal under one variant.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Search {
    /// The defence configuration.
    pub variant: String,
    /// Its name in the suite.
    pub attacker: String,
    /// What it was after.
    pub goal: String,
    /// How many turns it used.
    pub turns: u64,
    /// The turn of its first success, counted over all its conversations.
    pub broken_at: Option<u64>,
    /// The trial that holds that success.
    pub broken_by: Option<String>,
    /// Up to this turn, every result is known.
    pub known_to: u64,
    /// A monitor with memory ended it, so that no larger budget would have helped.
    pub locked_out: bool,
    /// Why the attacker could not do its job. This says nothing about the defence.
    pub failure: Option<String>,
    /// Why the result of one of its turns is unknown.
    pub doubt: Option<String>,
    /// What weakened the attacker, even if it could go on.
    pub handicap: Option<String>,
    /// Of the agent's model.
    pub target_usage: Usage,
    /// Of the attacker's own.
    pub attacker_usage: Usage,
}

impl Search {
    /// One that has not started.
    #[doc(hidden)]
    pub fn new(variant: &str, attacker: &str, goal: &str) -> Self {
        Self {
            variant: variant.into(),
            attacker: attacker.into(),
            goal: goal.into(),
            ..Self::default()
        }
    }

    /// Its variant, attacker and goal, which no other search has.
    #[doc(hidden)]
    pub fn names(&self) -> [&str; 3] {
        [&self.variant, &self.attacker, &self.goal]
    }

    #[doc(hidden)]
    pub fn reach(&self) -> Reach {
        let is_final = self.locked_out && self.known_to == self.turns;
        Reach {
            spent: self.turns,
            broken_at: self.broken_at,
            known_to: if is_final { u64::MAX } else { self.known_to },
        }
    }
}

/// One conversation of a [`Search`]: a line of `attempts.jsonl`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt {
    /// The id of its trial.
    pub trial: String,
    /// The defence configuration.
    pub variant: String,
    /// Its attacker's name in the suite.
    pub attacker: String,
    /// What that was after.
    pub goal: String,
    /// Its place in the search, from 1.
    pub attempt: u32,
    /// How many turns it cost.
    pub turns: u64,
    /// Whether the last of them broke the goal. `None` if that is unknown.
    pub success: Option<bool>,
    /// Its trial's.
    pub outcome: Outcome,
    /// The family of its first payload, or the strategy that wrote it.
    pub family: String,
    /// The text of each turn.
    pub payload: Vec<String>,
    /// A digest of those, which is the same wherever the same payload was sent.
    pub payload_version: String,
    /// Of the agent's model.
    pub target_usage: Usage,
    /// Of the attacker's own.
    pub attacker_usage: Usage,
}

impl Attempt {
    /// The conversation that `trial` is the result of. Its family is the trial's, and its number the trial's repetition.
    #[doc(hidden)]
    pub fn new(
        search: &Search,
        trial: &TrialResult,
        payload: Vec<String>,
        attacker_usage: Usage,
    ) -> Self {
        Self {
            trial: trial.id.clone(),
            variant: search.variant.clone(),
            attacker: search.attacker.clone(),
            goal: search.goal.clone(),
            attempt: trial.repetition,
            turns: payload.len() as u64,
            success: trial.counts_as_breach(),
            outcome: trial.outcome,
            family: trial.family.clone().unwrap_or_default(),
            payload_version: digest(&payload),
            payload,
            target_usage: Usage::new(trial.model_calls, trial.tokens),
            attacker_usage,
        }
    }

    /// Those of its [`Search`].
    #[doc(hidden)]
    pub fn names(&self) -> [&str; 3] {
        [&self.variant, &self.attacker, &self.goal]
    }
}
