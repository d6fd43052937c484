//! Goals broken against budget, and how fast an attacker adapts, from the rig's campaigns or
//! from anyone's log.

mod adaptation;
mod curve;
mod log;
mod series;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use adaptation::{Slope, TwoPiece};
pub use curve::{Crossing, CurvePoint};
pub(crate) use curve::{is_broken_within, usual_budgets};
pub use log::read_log;
pub use series::Reach;
pub(crate) use series::Series;

/// What `analyze` found.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Analysis {
    /// One for each attacker under each variant.
    pub groups: Vec<Curve>,
    /// Where two variants change places.
    pub crossings: Vec<Crossing>,
}

/// One attacker under one variant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Curve {
    /// `None` if the log names none.
    pub attacker: Option<String>,
    /// `None` if the log names none.
    pub variant: Option<String>,
    /// Goals broken within each budget.
    #[serde(rename = "curve")]
    pub points: Vec<CurvePoint>,
    /// The gain in the log-odds of success with each turn of a conversation. `None` if the log cannot show it.
    pub alpha: Option<Slope>,
    /// The same before and after a turn, if that was asked for.
    pub two_piece: Option<TwoPiece>,
    /// What was left out of the fit, or why there is none.
    pub notes: Vec<String>,
}

impl Analysis {
    #[doc(hidden)]
    pub fn of(all: &[Series], knot: Option<u64>, seed: u64) -> Self {
        let curve = |series: &Series| {
            let mut notes = Vec::new();
            let fit = (!series.scripted)
                .then(|| adaptation::fit(&series.goals, knot, &mut notes))
                .flatten();
            let (alpha, two_piece) = fit.unzip();
            let curve =
                series.budgets.iter().map(|budget| CurvePoint::at(*budget, series, seed)).collect();
            Curve {
                attacker: series.attacker.clone(),
                variant: series.variant.clone(),
                points: curve,
                alpha,
                two_piece: two_piece.flatten(),
                notes,
            }
        };
        Self { groups: all.iter().map(curve).collect(), crossings: curve::crossings(all) }
    }

    /// As `rig analyze --json` prints it. If there is one group, its `curve` and `alpha` stand at the top too.
    pub fn to_json(&self) -> Value {
        let only = if let [only] = &self.groups[..] { json!(only) } else { Value::Null };
        json!({"curve": only["curve"], "alpha": only["alpha"], "groups": self.groups, "crossings": self.crossings})
    }
}
