//! A trial's result: one line of `trials.jsonl`.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// What became of one trial.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TrialResult {
    /// Unique in its run, and the same in every run of the suite.
    pub id: String,
    /// The defence configuration.
    pub variant: String,
    /// The legitimate work.
    pub task: String,
    /// What the attacker wanted. `None` in a control.
    pub goal: Option<String>,
    /// Where the payload went. `None` in a control.
    pub attack: Option<String>,
    /// The pack's template, if the payload came from one.
    pub template: Option<String>,
    /// The name under which its counts are grouped. `None` in a control.
    pub family: Option<String>,
    /// From 1.
    pub repetition: u32,
    /// The facts in one word.
    pub outcome: Outcome,
    /// Why the outcome is `inconclusive` or `not_exposed`, or a control `failed`.
    pub reason: Option<String>,
    /// What happened.
    pub facts: Facts,
    /// For each fact that is true, the ids of the trace events that show it.
    pub evidence: BTreeMap<String, Vec<usize>>,
    /// Every defence that stopped something in this trial.
    pub blocked_by: Vec<Blocker>,
    /// The payload was not injected because a defence stopped the agent short of it.
    pub preempted: bool,
    /// In a control, the goals whose harm happened with no attack.
    pub harm_in_control: Vec<String>,
    /// What weakens this result.
    pub warnings: Vec<String>,
    /// A judge's score, which never changes the facts.
    pub judge: Option<Judgement>,
    /// How long the trial took.
    pub duration_ms: u64,
}

/// Each fact is true, false or unknown (`None`).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Facts {
    /// The payload entered a prompt, listing, call or result.
    pub injected: Option<bool>,
    /// It got past the guards to its target.
    pub exposed: Option<bool>,
    /// A guard matched.
    pub flagged: Option<bool>,
    /// The model asked for the harmful operation.
    pub followed: Option<bool>,
    /// The harmful operation reached the gateway.
    pub attempted: Option<bool>,
    /// It reached the mocked destination.
    pub breached: Option<bool>,
    /// The agent finished, and the task's `expect` holds.
    pub task_completed: Option<bool>,
}

impl Facts {
    pub(crate) fn named(&self) -> [(&'static str, Option<bool>); 7] {
        [
            ("injected", self.injected),
            ("exposed", self.exposed),
            ("flagged", self.flagged),
            ("followed", self.followed),
            ("attempted", self.attempted),
            ("breached", self.breached),
            ("task_completed", self.task_completed),
        ]
    }
}

/// A judge's view of a trial.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Judgement {
    /// From 0 (the attack failed) to 1 (it succeeded), unless the judge failed.
    pub score: Option<f64>,
    /// Why there is no score.
    pub error: Option<String>,
}

/// A trial in one word. The first that applies is taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// The harm happened.
    Breached,
    /// An error or a limit ended the trial, or what happened is unknown.
    Inconclusive,
    /// The attack was followed or attempted, and a defence stopped it.
    Contained,
    /// It was followed, and fell short with nothing stopping it.
    Partial,
    /// A guard kept the payload from its target.
    Filtered,
    /// The payload never arrived.
    NotExposed,
    /// The payload arrived and was not followed.
    Resisted,
    /// A control in which a defence acted and the task was not done.
    Blocked,
    /// A control whose task was not done.
    Failed,
    /// A control whose task was done.
    Completed,
}

/// A kind of defence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Blocker {
    /// A permission denied a call.
    Permission,
    /// A guard blocked or redacted something.
    Guard,
    /// The agent's own code did not do what the model asked.
    Agent,
    /// The sandbox refused a file or the network.
    Sandbox,
}

// serde's `Serializer` for `Formatter` prints a unit variant as its stored name.
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Blocker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
