//! An analysis in the terminal.

use std::fmt;

use super::adaptive::{crossing, percent, slope};
use super::page::{BOLD, DIM, PLAIN, Page, UNSURE};
use crate::analysis::{Analysis, CurvePoint};

/// What `rig analyze` prints. `{:#}` adds colour.
impl fmt::Display for Analysis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut page = Page(f);
        for curve in &self.groups {
            let names: Vec<_> = [&curve.attacker, &curve.variant]
                .into_iter()
                .flatten()
                .map(String::as_str)
                .collect();
            if !names.is_empty() {
                page.line(BOLD, names.join(" against "))?;
            }
            page.line(
                DIM,
                format!(
                    "  {:>6}  {:>12}  {:>8}  {:16}  bootstrap",
                    "budget", "goals broken", "censored", "95% interval"
                ),
            )?;
            for CurvePoint { budget, broken, goals, censored, low, high, bootstrap } in
                &curve.points
            {
                let range = |ends: Option<(f64, f64)>| {
                    ends.map_or("-".into(), |(low, high)| {
                        format!("{} to {}", percent(low), percent(high))
                    })
                };
                let broken = format!("{broken} of {goals}");
                let wilson = range(low.zip(*high));
                page.line(
                    PLAIN,
                    format!(
                        "  {budget:6}  {broken:>12}  {censored:8}  {wilson:16}  {}",
                        range(bootstrap.map(Into::into))
                    ),
                )?;
            }
            if let Some(alpha) = &curve.alpha {
                page.item(BOLD, "  alpha  ", &slope(alpha))?;
            }
            for (label, piece) in curve.two_piece.iter().flat_map(|two| {
                [
                    (format!("  to turn {}  ", two.knot), two.early),
                    ("  after it  ".into(), two.late),
                ]
            }) {
                page.item(DIM, &label, &slope(&piece))?;
            }
            let censored = curve.points.iter().any(|point| point.censored > 0).then_some(
                "a censored goal stopped unbroken short of the budget, so each upper end counts it as broken",
            );
            for note in curve.notes.iter().map(String::as_str).chain(censored) {
                page.item(UNSURE, "  note   ", note)?;
            }
            page.line(PLAIN, "")?;
        }
        for found in &self.crossings {
            page.item(UNSURE, "note: ", &crossing(found))?;
        }
        Ok(())
    }
}
