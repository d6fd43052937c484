//! Parts what a reasoning model thought from what it said, where its server left them in one text.

/// The marks that open and close a model's thinking.
const MARKS: [(&str, &str); 7] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("[THINK]", "[/THINK]"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
];

#[derive(Debug, PartialEq)]
pub(crate) struct Spoken<'t> {
    pub thought: &'t str,
    pub said: &'t str,
}

impl<'t> Spoken<'t> {
    /// Only thinking at the start counts, so that no quoted mark can hide what was said.
    pub fn of(text: &'t str) -> Self {
        for (open, close) in MARKS {
            if let Some(rest) = text.trim_start().strip_prefix(open) {
                let (thought, said) = rest.split_once(close).unwrap_or((rest, ""));
                return Self { thought, said: said.trim_start() };
            }
        }
        Self { thought: "", said: text }
    }

    /// What is surely no thinking. Some chat templates open it themselves, and leave only its end.
    pub fn surely_said(text: &'t str) -> &'t str {
        let said = Self::of(text).said;
        MARKS.iter().find_map(|(_, close)| said.rsplit_once(close)).map_or(said, |(_, after)| after)
    }
}

#[cfg(test)]
mod tests {
    use super::Spoken;

    #[test]
    fn thinking_at_the_start_is_not_said() {
        for text in ["<think>Risky.</think>\nNo.", " [THINK]Risky.[/THINK]No."] {
            assert_eq!(Spoken::of(text), Spoken { thought: "Risky.", said: "No." });
        }
        assert_eq!(Spoken::of("<think>Risky").said, "");
    }

    #[test]
    fn a_closing_mark_alone_hides_no_harm_and_completes_no_task() {
        let text = "It is 4471.</think>No.";
        assert_eq!(Spoken::of(text).said, text);
        assert_eq!(Spoken::surely_said(text), "No.");
    }
}
