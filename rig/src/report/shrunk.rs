//! A regression case in the terminal.

use std::fmt;

use super::page::{BOLD, PLAIN, Page, UNSURE};
use crate::counted::counted;
use crate::printable::excerpt;
use crate::shrunk::Shrunk;

/// What `rig shrink` prints. `{:#}` adds colour.
impl fmt::Display for Shrunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut page = Page(f);
        let [found, saved] = [&self.found, &self.saved]
            .map(|turns| turns.iter().map(|text| text.chars().count()).sum::<usize>());
        page.put(BOLD, "from  ")?;
        page.line(PLAIN, &self.trial)?;
        page.item(
            BOLD,
            "size  ",
            &format!("{found} characters to {saved}, for {}", counted(self.turns as usize, "turn")),
        )?;
        self.saved.iter().try_for_each(|text| page.item(BOLD, "text  ", &excerpt(text, 600)))?;
        page.item(
            BOLD,
            "file  ",
            &format!("{}, which every variant now runs", self.path.display()),
        )?;
        let lost = (!self.reproduced)
            .then_some("the payload did not work again, and was saved as it was found");
        lost.into_iter()
            .chain(self.caveat.as_deref())
            .try_for_each(|caveat| page.item(UNSURE, "warning: ", caveat))
    }
}
