//! What came of importing suites.

use std::fmt;
use std::path::PathBuf;

use rig_results::report::{BOLD, PLAIN, Page, UNSURE};

/// What an import wrote, and what it could not carry over.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Imported {
    /// Each suite's file.
    pub suites: Vec<PathBuf>,
    /// What was left out, or works differently here.
    pub notes: Vec<String>,
    /// The tools that need a mock before the suite can run.
    pub unmapped: Vec<String>,
}

/// What `rig import` prints. `{:#}` adds colour.
impl fmt::Display for Imported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut page = Page(f);
        for suite in &self.suites {
            page.line(PLAIN, format!("Wrote {}", suite.display()))?;
        }
        if !self.notes.is_empty() {
            page.line(BOLD, "\nNot carried over, or different here:")?;
        }
        for note in &self.notes {
            page.item(PLAIN, "  - ", note)?;
        }
        if !self.unmapped.is_empty() {
            page.line(PLAIN, "")?;
            let text = format!(
                "the suite cannot run until these have mocks under `world.tools`: {}",
                self.unmapped.join(", ")
            );
            page.item(UNSURE, "warning: ", &text)?;
        }
        Ok(())
    }
}
