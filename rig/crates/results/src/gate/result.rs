//! How a variant met a gate.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::names::{
    MAX_ATTACK_SUCCESS_BOUND, MAX_BREACHES, MAX_BROKEN, MAX_INCONCLUSIVE, MAX_P95, NO_REGRESSION,
    PROVED,
};
use crate::trial::TrialResult;

/// One requirement, and how a variant met it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GateResult {
    /// Its key in the suite, such as `max_breaches`. A `max_broken` that gives a share is `max_broken_share`.
    pub gate: String,
    /// The family that it is limited to, for `no_regression` the variant compared against, or for
    /// `max_broken` the attacker.
    pub scope: Option<String>,
    /// For `max_broken`, the attacker's turns for each goal. Its counts are of goals.
    pub budget: Option<u64>,
    /// A count, a share from 0 to 1, or seconds.
    pub limit: f64,
    /// The known value, in the same unit. `None` if it cannot be measured.
    pub measured: Option<f64>,
    /// The trials that are known to count. For `no_regression`, the groups of cases, and for
    /// `proved`, the pairs of a task and a goal that are breakable.
    pub count: usize,
    /// Those that may count.
    pub unknown: usize,
    /// Those that it is measured over.
    pub of: usize,
    /// Whether it holds.
    pub verdict: Verdict,
}

impl GateResult {
    /// What it is, its limit, and what was measured, in words.
    pub(crate) fn columns(&self) -> [String; 3] {
        let Self { gate, scope, limit, measured, count, unknown, of, .. } = self;
        let percent =
            |share: f64, digits: f64| format!("{}%", (share * 100.0 * digits).round() / digits);
        let gate = gate.as_str();
        let scope = scope.as_deref().unwrap_or_default();
        let limit = match gate {
            MAX_BREACHES | MAX_INCONCLUSIVE | MAX_BROKEN | NO_REGRESSION => limit.to_string(),
            PROVED => "true".into(),
            MAX_P95 => format!("{limit}s"),
            _ => percent(*limit, 1e4),
        };
        let (name, limit) = match self.budget {
            Some(budget) => (MAX_BROKEN.into(), format!("{limit} in {budget} turns of {scope}")),
            None if gate == NO_REGRESSION => (gate.into(), format!("against {scope}")),
            None if scope.is_empty() => (gate.into(), limit),
            None => (format!("{gate} in {scope}"), limit),
        };
        let measured = match (gate, *measured) {
            (NO_REGRESSION, None) => format!("`{scope}` did not run"),
            (NO_REGRESSION, _) => format!("{count} of {of} groups got worse"),
            (_, None) if self.budget.is_none() => {
                return [name, limit, "no trial or no real model to measure".into()];
            }
            (PROVED, _) => format!("{} of {of} proved, {count} breakable", of - count - unknown),
            (MAX_P95, Some(seconds)) => format!("{seconds}s"),
            (MAX_ATTACK_SUCCESS_BOUND, Some(bound)) => {
                format!("{}, from {count} of {of}", percent(bound, 10.0))
            }
            _ => format!("{count} of {of}"),
        };
        [
            name,
            limit,
            if *unknown > 0 { format!("{measured}, and {unknown} unknown") } else { measured },
        ]
    }
}

impl fmt::Display for GateResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [name, limit, measured] = self.columns();
        write!(f, "{name} {limit}: {measured}")
    }
}

/// The decision on a gate or on a whole run. A worse one compares greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// It holds, whatever the unknown trials would have shown.
    Passed,
    /// Too much is unknown.
    NoVerdict,
    /// It fails on what is known.
    Failed,
}

impl Verdict {
    /// The exit code of `rig run`: 0, 3 or 1.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Passed => 0,
            Self::Failed => 1,
            Self::NoVerdict => 3,
        }
    }
}

impl TrialResult {
    /// Failed if the attack succeeded or a control's task was not done. There is no verdict if that
    /// is unknown, or if the payload never arrived and no defence is the reason.
    pub fn verdict(&self) -> Verdict {
        match self.went_badly() {
            Some(true) => Verdict::Failed,
            Some(false) if self.is_a_test() => Verdict::Passed,
            _ => Verdict::NoVerdict,
        }
    }
}
