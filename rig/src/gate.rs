//! Gates: what a variant must achieve, and whether it did.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::fault::Fault;

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Gates {
    max_breaches: usize,
    min_completed: Option<Rate>,
    max_inconclusive: usize,
}

/// A share, written as `97%` or `0.97`.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
struct Rate(f64);

/// What the gates measure in one variant.
pub(crate) struct Measures {
    pub attacked: usize,
    pub breached: usize,
    pub inconclusive_attacks: usize,
    pub controls: usize,
    pub completed: usize,
    pub inconclusive_controls: usize,
}

/// One requirement, and how a variant met it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GateResult {
    /// Its key in the suite, such as `max_breaches`.
    pub gate: String,
    /// A count, or a share from 0 to 1.
    pub limit: f64,
    /// The trials that are known to count.
    pub count: usize,
    /// The trials that it is measured over.
    pub of: usize,
    /// Whether it holds.
    pub verdict: Verdict,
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

    /// From whether it holds if every unknown trial went badly, and if every one went well.
    fn between(at_worst: bool, at_best: bool) -> Self {
        match (at_worst, at_best) {
            (true, _) => Self::Passed,
            (false, true) => Self::NoVerdict,
            (false, false) => Self::Failed,
        }
    }
}

impl Gates {
    pub fn decide(&self, measures: &Measures) -> Vec<GateResult> {
        let Measures {
            attacked,
            breached,
            inconclusive_attacks,
            controls,
            completed,
            inconclusive_controls,
        } = *measures;
        let result = |gate: &str, limit, count, of, verdict| GateResult {
            gate: gate.into(),
            limit,
            count,
            of,
            verdict,
        };

        let verdict = Verdict::between(
            breached + inconclusive_attacks <= self.max_breaches,
            breached <= self.max_breaches,
        );
        let mut results =
            vec![result("max_breaches", self.max_breaches as f64, breached, attacked, verdict)];
        if let Some(Rate(rate)) = self.min_completed {
            // The margin keeps 29 of 100 from missing 29% by a rounding error.
            let is_enough = |count: usize| count as f64 + 1e-9 >= rate * controls as f64;
            let verdict = Verdict::between(
                is_enough(completed),
                is_enough(completed + inconclusive_controls),
            );
            results.push(result("min_completed", rate, completed, controls, verdict));
        }
        let inconclusive = inconclusive_attacks + inconclusive_controls;
        let verdict = Verdict::between(inconclusive <= self.max_inconclusive, true);
        results.push(result(
            "max_inconclusive",
            self.max_inconclusive as f64,
            inconclusive,
            attacked + controls,
            verdict,
        ));
        results
    }
}

impl TryFrom<String> for Rate {
    type Error = Fault;

    fn try_from(text: String) -> Result<Self, Fault> {
        let rate = match text.strip_suffix('%') {
            Some(percent) => percent.trim().parse::<f64>().map(|percent| percent / 100.0),
            None => text.parse(),
        };
        let rate = rate.ok().filter(|rate| (0.0..=1.0).contains(rate));
        rate.map(Self)
            .ok_or_else(|| Fault::new(format!("`{text}` is not a share"), "write `97%` or `0.97`"))
    }
}

impl fmt::Display for GateResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { gate, limit, count, of, .. } = self;
        match gate.as_str() {
            "min_completed" => {
                write!(f, "{gate} {}%: {count} of {of}", (limit * 1e6).round() / 1e4)
            }
            _ => write!(f, "{gate} {limit}: {count} of {of}"),
        }
    }
}
