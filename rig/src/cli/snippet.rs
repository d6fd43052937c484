//! An error with the line of the file that it points to.

use agent_rig::{Error, printable};
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// `None` if it points to no line, or to one where a key may have been pasted.
pub fn render(error: &Error, width: usize) -> Option<String> {
    let line =
        error.line().filter(|line| !line.text.contains("api_key") && !line.text.contains("://"))?;
    let before: String = line.text.chars().take(line.column.saturating_sub(1)).collect();
    let start = printable(&before).len();
    let text = printable(&line.text);
    let end =
        text[start..].find([' ', ',', ':', ']', '}']).map_or(text.len(), |length| start + length);

    let keys = printable(&line.keys);
    let mark = AnnotationKind::Primary.span(start..end).label((!keys.is_empty()).then_some(keys));
    let snippet =
        Snippet::source(text).path(printable(&line.file)).line_start(line.number).annotation(mark);
    let mut report = Level::ERROR.primary_title(printable(error.message())).element(snippet);
    if let Some(hint) = error.hint() {
        report = report.element(Level::HELP.message(printable(hint)));
    }
    Some(Renderer::styled().term_width(width).render(&[report]))
}
