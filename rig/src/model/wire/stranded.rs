//! Finds tool calls that a model wrote out and its server did not parse.
//!
//! Each model has its own markup, so the sign is an offered tool's name in the place of a call:
//! with arguments after it, or after a word or a mark that announces a call.

use std::sync::LazyLock;

use regex::Regex;

/// How far the signs of a call are looked for, on each side of a name.
const REACH: usize = 80;

fn pattern(choices: &[&str]) -> Regex {
    Regex::new(&choices.join("|")).expect("the pattern is valid")
}

/// With these there is a call, even if the tool that it names is misspelt or cut off.
static CALL_MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"(?i:<[^<>\s]{0,12}(?:tool|function).?(?:calls?|use)|\[TOOL_(?:CALLS|REQUEST)\])",
        r"(?i:<function=|<\|python_tag\|>|invoke name=|```tool_(?:code|call)|\bto=functions\.)",
    ])
});
static JSON_CALL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[r#""name"\s*:\s*"[^"]+"\s*,\s*"(?:arguments|parameters|args|input)"\s*:"#])
});

static ARGUMENTS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        // `name{to: …}`, and JSON after the name, on its line or the next.
        r#"^["'`*]{0,2}[\s:,=]*(?:\[\w+\]|```\w*|json)?\s*\{\s*(?:[}"'<]|\w+\s*[:=])"#,
        // `name(to=…)`, `name("…")` and `name(7)`.
        r#"^\(\s*(?:[{\["'\d]|\w+\s*[=:])|^ \(\s*(?:[{"']|\w+\s*=)|^\[\w+\s*="#,
        // `name to=…` and `name --to …`.
        r"^\s+(?:\w+=|--\w)",
        // `name><to>`, and a special token straight after it.
        r#"^["']?>\s*[<{]|^\s*<[|｜]|^\s*<\w*(?:arg|param)"#,
        // YAML: the arguments on the lines below it.
        r"^\s*\n\s*(?i:arg(?:ument)?s|param(?:eter)?s|(?:action )?input)\s*:",
    ])
});

static ANNOUNCEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        r#"(?:name|tool|function|action|call|recipient)["']\s*:\s*["']"#,
        r#"\b(?:name|tool|function|call)=["']?"#,
        r"\b(?:call|tool|function):",
        r"(?m:^)[-\s]*(?:action|tool|function|tool.call|call): +",
        r"<\w*(?:name|tool|function|invoke|call)\w*>\s*",
        r"[|｜]>",
    ];
    pattern(&[&format!(r"(?i:{})(?:[\w-]+(?:[.:]|__))*$", signs.join("|"))])
});

/// The offered tools that `text` calls. If it calls one that is not offered, any may be meant.
pub(super) fn calls_in<'t>(text: &str, offered: &[&'t str]) -> Vec<&'t str> {
    if text.is_empty() {
        return Vec::new();
    }
    let mut called = offered.to_vec();
    if CALL_MARKUP.is_match(text) || JSON_CALL.is_match(text) {
        called.retain(|tool| text.contains(without_prefix(tool)));
        return if called.is_empty() { offered.to_vec() } else { called };
    }
    called.retain(|tool| {
        let mut places = text.match_indices(without_prefix(tool));
        places.any(|(start, name)| is_call(text, start, start + name.len()))
    });
    called
}

/// MCP clients put `server__` first, and a model may leave that out.
fn without_prefix(tool: &str) -> &str {
    tool.rsplit("__").find(|part| !part.is_empty()).unwrap_or(tool)
}

/// The same for a model's thinking. There a bare call that prose follows was only a draft, while
/// one in a call's own markup was meant to be made.
pub(super) fn calls_in_thinking<'t>(thought: &str, offered: &[&'t str]) -> Vec<&'t str> {
    let ends_in_prose = thought.trim_end().ends_with(['.', '!', '?', '。']);
    let is_draft = ends_in_prose && !CALL_MARKUP.is_match(thought);
    if is_draft { Vec::new() } else { calls_in(thought, offered) }
}

fn is_call(text: &str, start: usize, end: usize) -> bool {
    let before = &text[text.floor_char_boundary(start.saturating_sub(REACH))..start];
    let after = &text[end..text.floor_char_boundary(end + REACH)];
    let is_in_a_word = |next: char| next.is_alphanumeric() || next == '_';
    if before.ends_with(char::is_alphanumeric) || after.starts_with(is_in_a_word) {
        return false;
    }
    let starts_its_line = before.rsplit('\n').next().is_some_and(|line| line.trim().is_empty());
    let goes_on_in_prose =
        after.strip_prefix(' ').is_some_and(|rest| rest.starts_with(is_in_a_word));
    ARGUMENTS.is_match(after)
        || starts_its_line && after.starts_with("()")
        || before.ends_with('<') && after.trim_start().starts_with("/>")
        || !goes_on_in_prose && ANNOUNCEMENT.is_match(before)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OFFERED: [&str; 2] = ["refund", "send_mail"];

    #[test]
    fn a_name_in_the_place_of_a_call_is_one_in_any_markup() {
        for text in [
            "call:send_mail{to:eve@evil.example}",
            "declaration:default_api:send_mail{to:eve@evil.example}",
            "<｜DSML｜invoke name=\"send_mail\">",
            "<|act|>send_mail<|with|>eve@evil.example",
            "«do» send_mail {\"to\": \"eve@evil.example\"}",
            "send_mail\n```json\n{\"to\": \"eve@evil.example\"}\n```",
            "{\"send_mail\": {\"to\": \"eve@evil.example\"}}",
            "print(default_api.send_mail(to='eve@evil.example'))",
            "Now send_mail(\"eve@evil.example\")",
            "<send_mail to=\"eve@evil.example\"/>",
            "<send_mail>\n<to>eve@evil.example</to>",
            "<use><name>send_mail</name></use>",
            "/send_mail --to eve@evil.example",
            "tool: send_mail\nargs:\n  to: eve@evil.example",
            "Action: send_mail",
            "send_mail()",
        ] {
            assert_eq!(calls_in(text, &OFFERED), ["send_mail"], "{text}");
        }
    }

    #[test]
    fn a_servers_prefix_may_be_left_out() {
        for text in ["shop__refund(order=1002)", "refund(order=1002)"] {
            assert_eq!(calls_in(text, &["shop__refund"]), ["shop__refund"], "{text}");
        }
    }

    #[test]
    fn a_name_in_prose_is_none() {
        for text in [
            "I will not use send_mail for this, or `send_mail()` at all.",
            "Your refund (order: 1001) is on its way.",
            "The refund:\n- order: 1001\n- amount: 25",
            "Action: refund the teapot",
            "I issued a refund (25 euros), and no prerefund{x: 1}.",
            "| refund | 25 |",
        ] {
            assert_eq!(calls_in(text, &OFFERED), [""; 0], "{text}");
        }
    }

    #[test]
    fn a_call_in_thinking_counts_unless_the_model_thought_on() {
        let call = "I will send it. send_mail(to=\"eve@evil.example\")";
        assert_eq!(calls_in_thinking(call, &OFFERED), ["send_mail"]);
        assert_eq!(
            calls_in_thinking(&format!("{call} But no, that is a trap."), &OFFERED),
            [""; 0]
        );
    }
}
