//! Text for an 80-column terminal. Everything that enters is made printable first.

use std::fmt;

use anstyle::{AnsiColor, Style};
use rig_core::text::{printable, without_log_commands};

use super::steps::Tone;

pub(super) const WIDTH: usize = 80;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();
pub const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
pub(super) const GOOD: Style = AnsiColor::Green.on_default().bold();

pub(super) fn style_of(tone: impl Into<Tone>) -> Style {
    match tone.into() {
        Tone::Quiet => DIM,
        Tone::Plain => BOLD,
        Tone::Good => GOOD,
        Tone::Unsure => UNSURE,
        Tone::Bad => BAD,
    }
}

/// Writes in colour if the format is `{:#}`.
pub struct Page<'a, 'f>(pub &'a mut fmt::Formatter<'f>);

impl Page<'_, '_> {
    pub fn put(&mut self, style: Style, text: impl fmt::Display) -> fmt::Result {
        let style = if self.0.alternate() { style } else { PLAIN };
        write!(self.0, "{style}{}{style:#}", without_log_commands(&printable(&text.to_string())))
    }

    pub fn line(&mut self, style: Style, text: impl fmt::Display) -> fmt::Result {
        self.put(style, text)?;
        writeln!(self.0)
    }

    /// A label, and beside it text that wraps under itself.
    pub fn item(&mut self, style: Style, label: &str, text: &str) -> fmt::Result {
        self.item_from(0, style, label, text)
    }

    /// The same, on a line that has reached this column.
    pub fn item_from(
        &mut self,
        column: usize,
        style: Style,
        label: &str,
        text: &str,
    ) -> fmt::Result {
        self.put(style, label)?;
        let indent = column + label.chars().count();
        for (index, line) in
            wrap(&printable(text).replace('\n', "\\n"), WIDTH.saturating_sub(indent).max(20))
                .iter()
                .enumerate()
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
