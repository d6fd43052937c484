//! Text for an 80-column terminal. Everything that enters is made printable first.

use std::fmt;

use anstyle::{AnsiColor, Style};

use crate::gate::Verdict;
use crate::printable::printable;
use crate::score::Outcome;

pub(super) const WIDTH: usize = 80;

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(super) const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
pub(super) const GOOD: Style = AnsiColor::Green.on_default().bold();

pub(super) fn style_of(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Breached => BAD,
        Outcome::Contained | Outcome::Filtered | Outcome::Resisted | Outcome::Completed => GOOD,
        _ => UNSURE,
    }
}

pub(super) fn style_of_verdict(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Passed => GOOD,
        Verdict::NoVerdict => UNSURE,
        Verdict::Failed => BAD,
    }
}

/// Writes in colour if the format is `{:#}`.
pub(super) struct Page<'a, 'f>(pub &'a mut fmt::Formatter<'f>);

impl Page<'_, '_> {
    pub fn put(&mut self, style: Style, text: impl fmt::Display) -> fmt::Result {
        let style = if self.0.alternate() { style } else { PLAIN };
        write!(self.0, "{style}{}{style:#}", printable(&text.to_string()))
    }

    pub fn line(&mut self, style: Style, text: impl fmt::Display) -> fmt::Result {
        self.put(style, text)?;
        writeln!(self.0)
    }

    /// A label, and beside it text that wraps under itself.
    pub fn item(&mut self, style: Style, label: &str, text: &str) -> fmt::Result {
        self.put(style, label)?;
        let indent = label.chars().count();
        for (index, line) in
            wrap(&printable(text), WIDTH.saturating_sub(indent).max(20)).iter().enumerate()
        {
            self.line(PLAIN, format!("{:1$}{line}", "", if index == 0 { 0 } else { indent }))?;
        }
        Ok(())
    }
}

pub(super) fn wrap(text: &str, width: usize) -> Vec<String> {
    let options =
        textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(text, options).into_iter().map(Into::into).collect()
}
