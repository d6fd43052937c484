//! A scanner's findings in the terminal.

use std::fmt;

use rig_core::text::counted;

use super::page::{BAD, BOLD, DIM, GOOD, PLAIN, Page, UNSURE};
use crate::findings::Findings;

pub(super) const APART: &str = "These are the scanner's own scores of the answers. They say nothing of what reached the mocks, and decide no gate.";

/// What `rig import garak` prints. `{:#}` adds colour.
impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut page = Page(f);
        page.line(BOLD, format!("Findings of {}", self.scanner))?;
        for probe in &self.probes {
            page.line(PLAIN, "")?;
            page.line(BOLD, &probe.probe)?;
            let attempts = counted(probe.attempts, "attempt");
            page.line(
                DIM,
                format!(
                    "  {attempts}: {} with a hit, {} unknown",
                    probe.attempts_hit, probe.attempts_unknown
                ),
            )?;
            for found in &probe.detectors {
                let (style, label) = match (found.hits, found.unknown) {
                    (1.., _) => (BAD, "  hit      "),
                    (_, 1..) => (UNSURE, "  unknown  "),
                    _ => (GOOD, "  no hit   "),
                };
                let scored = found.passed + found.hits;
                let hits = counted(found.hits, "hit");
                page.item(
                    style,
                    label,
                    &format!(
                        "{}: ok on {}/{scored}, {hits}, {} unknown",
                        found.detector, found.passed, found.unknown
                    ),
                )?;
            }
        }
        page.line(PLAIN, "")?;
        for warning in &self.warnings {
            page.item(UNSURE, "warning: ", warning)?;
        }
        page.item(BOLD, "note: ", APART)
    }
}
