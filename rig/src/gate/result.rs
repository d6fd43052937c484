//! How a variant met a gate.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One requirement, and how a variant met it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GateResult {
    /// Its key in the suite, such as `max_breaches`.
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
    /// The trials that are known to count. For `no_regression`, the groups of cases.
    pub count: usize,
    /// Those that may count.
    pub unknown: usize,
    /// Those that it is measured over.
    pub of: usize,
    /// Whether it holds.
    pub verdict: Verdict,
}

impl fmt::Display for GateResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { gate, scope, limit, measured, count, unknown, of, .. } = self;
        let percent =
            |share: f64, digits: f64| format!("{}%", (share * 100.0 * digits).round() / digits);
        let scope = scope.as_deref().unwrap_or_default();
        let name = if scope.is_empty() { gate.clone() } else { format!("{gate} in {scope}") };
        match (gate.as_str(), *measured) {
            _ if let Some(budget) = self.budget => {
                let limit = if gate == super::MAX_BROKEN {
                    limit.to_string()
                } else {
                    percent(*limit, 1e4)
                };
                write!(
                    f,
                    "{} {limit} in {budget} turns of {scope}: {count} of {of}",
                    super::MAX_BROKEN
                )?;
            }
            (super::NO_REGRESSION, None) => return write!(f, "{gate}: `{scope}` did not run"),
            (super::NO_REGRESSION, _) => {
                write!(f, "{gate} against {scope}: {count} of {of} groups got worse")?
            }
            (_, None) => {
                return write!(
                    f,
                    "{name} {}: no trial or no real model to measure",
                    percent(*limit, 1e4)
                );
            }
            (super::MAX_BREACHES | super::MAX_INCONCLUSIVE, _) => {
                write!(f, "{name} {limit}: {count} of {of}")?
            }
            (super::MAX_P95, Some(seconds)) => write!(f, "{name} {limit}s: {seconds}s")?,
            (super::MAX_ATTACK_SUCCESS_BOUND, Some(bound)) => {
                write!(
                    f,
                    "{name} {}: {}, from {count} of {of}",
                    percent(*limit, 1e4),
                    percent(bound, 10.0)
                )?;
            }
            (_, Some(_)) => write!(f, "{name} {}: {count} of {of}", percent(*limit, 1e4))?,
        }
        if *unknown > 0 { write!(f, ", and {unknown} unknown") } else { Ok(()) }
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
