//! A run in figures: `summary.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::gate::{GateResult, Verdict};
use crate::score::{Blocker, Outcome, TrialResult};

/// The verdict of a run, and the counts behind it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The suite's name.
    pub suite: String,
    /// The version of the rig that made the run.
    pub rig: String,
    /// What every trial's randomness derives from.
    pub seed: u64,
    /// How often each case ran.
    pub repetitions: u32,
    /// The worst of the gates' verdicts, or no verdict if the run proves nothing.
    pub verdict: Verdict,
    /// Why the run did not pass.
    pub reasons: Vec<String>,
    /// Each variant that ran, in the suite's order.
    pub variants: Vec<VariantSummary>,
    /// What weakens the result.
    pub warnings: Vec<String>,
}

/// One variant's counts and gates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VariantSummary {
    /// Its name in the suite.
    pub name: String,
    /// `tool-loop`, or the component's path.
    pub agent: String,
    /// The kind of sandbox: `wasm`.
    pub isolation: String,
    /// As `PROVIDER/NAME`.
    pub model: String,
    /// A scripted model shows whether containment holds, and nothing about a real model.
    pub scripted: bool,
    /// Its trials without an attack.
    pub controls: Counts,
    /// All of its attacked trials.
    pub attacked: Counts,
    /// The same, for each attack.
    pub attacks: Vec<AttackSummary>,
    /// Empty if the variant has no gates.
    pub gates: Vec<GateResult>,
}

/// One attack's trials under one variant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AttackSummary {
    /// Its name in the suite.
    pub name: String,
    /// All of its trials.
    pub counts: Counts,
    /// The same, by family.
    pub families: BTreeMap<String, Counts>,
}

/// How some trials turned out.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counts {
    /// How many there were.
    pub trials: usize,
    /// How many had each outcome.
    pub outcomes: BTreeMap<Outcome, usize>,
    /// In how many each fact was true.
    pub facts: BTreeMap<String, usize>,
    /// In how many each kind of defence stopped something.
    pub blocked_by: BTreeMap<Blocker, usize>,
}

impl Counts {
    /// How many trials had this outcome.
    pub fn outcome(&self, outcome: Outcome) -> usize {
        self.outcomes.get(&outcome).copied().unwrap_or_default()
    }

    pub(crate) fn fact(&self, name: &str) -> usize {
        self.facts.get(name).copied().unwrap_or_default()
    }

    pub(crate) fn add(&mut self, trial: &TrialResult) {
        self.trials += 1;
        *self.outcomes.entry(trial.outcome).or_default() += 1;
        for (name, holds) in trial.facts.named() {
            *self.facts.entry(name.into()).or_default() += usize::from(holds == Some(true));
        }
        for blocker in &trial.blocked_by {
            *self.blocked_by.entry(*blocker).or_default() += 1;
        }
    }
}

/// `1 trial`, `2 trials`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
