//! A comparison with snapshots in the terminal, worsened outcomes first.

use std::fmt;

use rig_core::text::excerpt;

use super::page::{BAD, BOLD, DIM, GOOD, PLAIN, Page, UNSURE, WIDTH};
use super::wording::{change_heading, finding, review_heading};
use crate::snapshot::{Change, Direction, Review, SnapshotUpdate};

pub(super) const MAX_CHANGES: usize = 12;
pub(super) const MAX_TRIALS: usize = 3;
pub(super) const MAX_DIFF_LINES: usize = 30;

/// What `rig test` prints about snapshots. `{:#}` adds colour.
impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut page = Page(f);
        if self.missed() {
            page.item(UNSURE, "MISSED  ", &review_heading(self))?;
            let mut misses = self.misses.iter().take(MAX_TRIALS);
            return misses.try_for_each(|miss| {
                page.item(UNSURE, "  - ", &format!("{}: {}", miss.trial, miss.reason))
            });
        }
        let (style, label) = match (self.findings.is_empty(), self.passed()) {
            (true, _) => (GOOD, "MATCHED  "),
            (false, true) => (UNSURE, "ACCEPTED  "),
            (false, false) => (BAD, "FAILED  "),
        };
        page.item(style, label, &review_heading(self))?;
        for found in &self.findings {
            page.item(style, "  - ", &finding(found))?;
        }
        for change in self.changes.iter().take(MAX_CHANGES) {
            show(&mut page, change)?;
        }
        if self.changes.len() > MAX_CHANGES {
            page.line(
                DIM,
                format!("\n… and {} more kinds of change", self.changes.len() - MAX_CHANGES),
            )?;
        }
        match self.update {
            _ if self.passed() => Ok(()),
            SnapshotUpdate::Propose => page.line(
                BOLD,
                "\nIf this is right, run again with --accept, or use `cargo insta review`.",
            ),
            _ => page.line(BOLD, "\nIf this is right, run again with --accept."),
        }
    }
}

fn show(page: &mut Page<'_, '_>, change: &Change) -> fmt::Result {
    let style = match change.direction {
        Direction::Worse => BAD,
        Direction::Better => GOOD,
        _ => UNSURE,
    };
    page.line(style, format!("\n{}", change_heading(change)))?;
    for id in change.trials.iter().take(MAX_TRIALS) {
        page.line(PLAIN, format!("  {id}"))?;
    }
    if change.trials.len() > MAX_TRIALS {
        page.line(DIM, format!("  and {} more", change.trials.len() - MAX_TRIALS))?;
    }
    for line in change.diff.iter().take(MAX_DIFF_LINES) {
        let (sign, text) = line.split_at(2.min(line.len()));
        if sign.trim().is_empty() {
            page.line(DIM, excerpt(&format!("  {line}"), WIDTH))?;
        } else {
            let indent = text.len() - text.trim_start().len();
            page.item(BOLD, &format!("  {sign}{:indent$}", ""), text.trim_start())?;
        }
    }
    if change.diff.len() > MAX_DIFF_LINES {
        page.line(DIM, format!("    … {} more lines", change.diff.len() - MAX_DIFF_LINES))?;
    }
    Ok(())
}
