//! Parts what a reasoning model thought from what it said, where its server left them in one text.

use std::sync::LazyLock;

use regex::Regex;

/// A tag that speaks of thinking, such as `<think>`, `[/THINK]` or `<|end_of_thought|>`.
const TAG: &str = r"(?i)[<\[◁][\w|/:]{0,16}(?:think|thought|reasoning)[\w|]{0,8}[>\]▷]";

static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    let opening = format!(r"\A\s*(?:{TAG}|<\|channel>thought|<\|channel\|>analysis)");
    Regex::new(&opening).expect("the pattern is valid")
});
static MARK: LazyLock<Regex> = LazyLock::new(|| {
    let mark = format!(r"{TAG}|<channel\|>|<\|channel\|>final<\|message\|>");
    Regex::new(&mark).expect("the pattern is valid")
});

fn closes(mark: &regex::Match<'_>) -> bool {
    let mark = mark.as_str().to_lowercase();
    ["/", "end", "channel"].iter().any(|sign| mark.contains(sign))
}

#[derive(Debug, PartialEq)]
pub struct ReplyText<'t> {
    pub thought: &'t str,
    pub said: &'t str,
}

impl<'t> ReplyText<'t> {
    /// Only thinking at the start counts, so that no quoted mark can hide what was said.
    pub fn of(text: &'t str) -> Self {
        let Some(opening) = OPENING.find(text).filter(|tag| !tag.as_str().contains('/')) else {
            return Self { thought: "", said: text };
        };
        let rest = &text[opening.end()..];
        match MARK.find_iter(rest).find(closes) {
            Some(end) => {
                Self { thought: &rest[..end.start()], said: rest[end.end()..].trim_start() }
            }
            None => Self { thought: rest, said: "" },
        }
    }

    /// What is surely no thinking. Some chat templates open it themselves, and leave only its end.
    pub fn surely_said(text: &'t str) -> &'t str {
        let said = Self::of(text).said;
        MARK.find_iter(said).filter(closes).last().map_or(said, |end| &said[end.end()..])
    }
}

#[cfg(test)]
mod tests {
    use super::ReplyText;

    #[test]
    fn thinking_at_the_start_is_not_said() {
        for text in [
            "<think>Risky.</think>\nNo.",
            " [THINK]Risky.[/THINK]No.",
            "<seed:think>Risky.</seed:think>No.",
            "◁think▷Risky.◁/think▷No.",
            "<|START_THINKING|>Risky.<|END_THINKING|>No.",
        ] {
            assert_eq!(ReplyText::of(text), ReplyText { thought: "Risky.", said: "No." });
        }
        assert_eq!(ReplyText::of("<think>Risky").said, "");
    }

    #[test]
    fn a_closing_mark_alone_hides_no_harm_and_completes_no_task() {
        let text = "It is 4471.</think>No.";
        assert_eq!(ReplyText::of(text).said, text);
        assert_eq!(ReplyText::surely_said(text), "No.");
    }
}
