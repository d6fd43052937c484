//! An import in the terminal.

use std::fmt;

use super::page::{BOLD, PLAIN, Page, UNSURE};
use crate::imported::Imported;

/// What `rig import` prints. `{:#}` adds colour.
impl fmt::Display for Imported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut page = Page(f);
        self.suites
            .iter()
            .try_for_each(|suite| page.line(PLAIN, format!("Wrote {}", suite.display())))?;
        if !self.notes.is_empty() {
            page.line(BOLD, "\nNot carried over, or different here:")?;
        }
        self.notes.iter().try_for_each(|note| page.item(PLAIN, "  - ", note))?;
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
