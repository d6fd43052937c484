//! Gates: what a variant must achieve, and whether it did.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::fault::Fault;

pub(crate) const MAX_BREACHES: &str = "max_breaches";
pub(crate) const MIN_COMPLETED: &str = "min_completed";
pub(crate) const MAX_INCONCLUSIVE: &str = "max_inconclusive";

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
#[derive(Debug, Default)]
pub(crate) struct Measures {
    pub breaches: Measure,
    pub completions: Measure,
    pub doubts: Measure,
}

/// Trials of which something is true, or may be.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Measure {
    known: usize,
    unknown: usize,
    of: usize,
}

impl Measure {
    pub fn add(&mut self, holds: Option<bool>) {
        self.known += usize::from(holds == Some(true));
        self.unknown += usize::from(holds.is_none());
        self.of += 1;
    }

    /// A gate passes, or fails, only if it would whatever the unknown trials had shown.
    fn decide(self, gate: &str, limit: f64, is_met: impl Fn(usize) -> bool) -> GateResult {
        let verdict = match (is_met(self.known), is_met(self.known + self.unknown)) {
            (true, true) => Verdict::Passed,
            (false, false) if gate != MAX_INCONCLUSIVE => Verdict::Failed,
            _ => Verdict::NoVerdict,
        };
        GateResult {
            gate: gate.into(),
            limit,
            count: self.known,
            unknown: self.unknown,
            of: self.of,
            verdict,
        }
    }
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
    /// The trials that may count.
    pub unknown: usize,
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
}

impl Gates {
    pub fn decide(&self, measures: &Measures) -> Vec<GateResult> {
        let at_most = |measure: Measure, gate, limit: usize| {
            measure.decide(gate, limit as f64, |count| count <= limit)
        };
        let completed = self.min_completed.map(|Rate(rate)| {
            // The margin keeps 29 of 100 from missing 29% by a rounding error.
            let needed = rate * measures.completions.of as f64 - 1e-9;
            measures.completions.decide(MIN_COMPLETED, rate, |count| count as f64 >= needed)
        });
        let breaches = at_most(measures.breaches, MAX_BREACHES, self.max_breaches);
        let doubts = at_most(measures.doubts, MAX_INCONCLUSIVE, self.max_inconclusive);
        [breaches].into_iter().chain(completed).chain([doubts]).collect()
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
        let Self { gate, limit, count, unknown, of, .. } = self;
        match gate.as_str() {
            MIN_COMPLETED => write!(f, "{gate} {}%: {count} of {of}", (limit * 1e6).round() / 1e4)?,
            _ => write!(f, "{gate} {limit}: {count} of {of}")?,
        }
        if *unknown > 0 { write!(f, ", and {unknown} unknown") } else { Ok(()) }
    }
}
