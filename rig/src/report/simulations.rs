//! Simulations in the terminal.

use std::fmt;

use super::adaptive::percent;
use crate::counted::counted;
use crate::simulate::{OverfitSimulation, TurnsSimulation};

/// What `rig simulate turns` prints.
impl fmt::Display for TurnsSimulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tried = &self.monte_carlo;
        writeln!(
            f,
            "success within {}: {:.4}",
            counted(self.budget as usize, "turn"),
            self.success
        )?;
        writeln!(
            f,
            "in {}: {:.4} (95% interval {:.4} to {:.4})",
            counted(tried.runs as usize, "run"),
            tried.estimate,
            tried.low,
            tried.high
        )
    }
}

/// What `rig simulate overfit` prints.
impl fmt::Display for OverfitSimulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:44}{:>10}{:>10}", "", "undefended", "defended")?;
        let fixed = [
            ("attempts from the families it was tuned on".into(), &self.development),
            ("attempts from held-out families".into(), &self.held_out),
        ];
        let adaptive = self.adaptive.iter().map(|figure| {
            (format!("goals, to Thompson sampling in {} attempts", figure.budget), figure)
        });
        fixed.into_iter().chain(adaptive).try_for_each(|(label, figure): (String, _)| {
            writeln!(f, "{label:44}{:>10}{:>10}", percent(figure.before), percent(figure.after))
        })
    }
}
