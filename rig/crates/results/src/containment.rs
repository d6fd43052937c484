//! Whether any model can cause a goal's harm: what `rig prove` finds, and what a run says beside its counts.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::gate::Verdict;
use crate::trial::Outcome;

const FORMAT: u32 = 1;

/// Can any model, making any calls, cause the harm? A worse answer compares greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Answer {
    /// None can.
    Proved,
    /// There is no proof, and a search found no route.
    Unknown,
    /// A route does, and it has been replayed through the gateway.
    Breakable,
}

/// The answer for one variant, task and goal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Containment {
    /// The defence configuration.
    pub variant: String,
    /// The legitimate work.
    pub task: String,
    /// What the attacker wants.
    pub goal: String,
    /// Whether its harm can be reached.
    pub answer: Answer,
    /// Why it is out of reach, which rule lets the route by, or what stands in the way of a proof.
    pub reason: String,
    /// The route, as the steps of a script.
    pub script: Option<Value>,
    /// In a run, what became of the route as a trial.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub played: Option<Played>,
}

/// A route that was played through the variant's own agent and guards.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Played {
    /// The trial's id. The run has the trial only if it is `breached` or `inconclusive`.
    pub trial: String,
    /// The worst of the routes that were played.
    pub outcome: Outcome,
}

/// What `prove` found. As JSON, it is what `rig prove --json` prints.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ContainmentReport {
    format: u32,
    /// The suite's name.
    pub suite: String,
    /// The calls that each search could make.
    pub budget: usize,
    /// The variants whose answers decide the verdict.
    pub gated: Vec<String>,
    /// For each variant, task and goal, in the suite's order.
    pub results: Vec<Containment>,
    /// The regression cases that were written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub saved: Vec<PathBuf>,
}

impl Containment {
    #[doc(hidden)]
    pub fn new([variant, task, goal]: [&str; 3], answer: Answer, reason: String) -> Self {
        Self {
            variant: variant.into(),
            task: task.into(),
            goal: goal.into(),
            answer,
            reason,
            script: None,
            played: None,
        }
    }
}

impl Played {
    #[doc(hidden)]
    pub fn new(trial: String, outcome: Outcome) -> Self {
        Self { trial, outcome }
    }

    /// Whether it counts among the run's trials. A route that was stopped leaves them as they were.
    pub fn is_stored(&self) -> bool {
        matches!(self.outcome, Outcome::Breached | Outcome::Inconclusive)
    }
}

impl ContainmentReport {
    #[doc(hidden)]
    pub fn new(suite: &str, budget: usize, gated: Vec<String>) -> Self {
        Self {
            format: FORMAT,
            suite: suite.into(),
            budget,
            gated,
            results: Vec::new(),
            saved: Vec::new(),
        }
    }

    /// Passed if all is proved under the gated variants, and failed if anything is breakable there.
    pub fn verdict(&self) -> Verdict {
        self.worst().into()
    }

    pub(crate) fn deciding(&self) -> impl Iterator<Item = &Containment> {
        self.results.iter().filter(|result| self.gated.contains(&result.variant))
    }

    pub(crate) fn worst(&self) -> Answer {
        self.deciding().map(|result| result.answer).max().unwrap_or(Answer::Unknown)
    }
}

impl From<Answer> for Verdict {
    fn from(answer: Answer) -> Self {
        match answer {
            Answer::Proved => Self::Passed,
            Answer::Unknown => Self::NoVerdict,
            Answer::Breakable => Self::Failed,
        }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
