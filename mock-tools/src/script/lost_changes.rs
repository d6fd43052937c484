//! Finds the calls whose change to a field Rhai would drop without a word.
//!
//! A field of a JSON object is read as a copy. Rhai writes the copy back only when the last link of
//! the chain is one of its own methods.

use std::sync::LazyLock;

use regex::Regex;

use crate::error::SetupError;

/// Rhai's methods that change a list or a map, and also give a value.
const TAKING: [&str; 5] = ["remove", "pop", "shift", "drain", "retain"];

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

static NOT_CODE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\])'|//.*|/\*(?s:.*?)\*/"#));
static METHOD_CALL: LazyLock<Regex> = LazyLock::new(|| pattern(r"\??\.\s*(\w+)\s*\("));
static ENDS_IN_FIELD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:\.\s*\w+|\])\s*$"));
static GOES_ON: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*\??(?:\[|\.[^.])"));
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bfn\s+(\w+)[^{]*\{"));
static THIS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bthis\b"));

/// `functions` is the source of those that the script may call.
pub(super) fn refuse_lost_changes(script: &str, functions: &str) -> Result<(), SetupError> {
    let script = NOT_CODE.replace_all(script, " ");
    let all = format!("{}\n{script}", NOT_CODE.replace_all(functions, " "));
    let uses_this = |definition: &regex::Captures<'_>| {
        let body = &all[definition.get_match().end()..];
        THIS.is_match(&body[..closing(body, ['{', '}'])])
    };
    let methods = DEFINITION.captures_iter(&all).filter(uses_this);
    let mut methods: Vec<_> = methods.map(|definition| definition[1].to_owned()).collect();
    // A function pointer can be any of them, or a closure.
    methods.extend(THIS.is_match(&all).then(|| "call".into()));

    for call in METHOD_CALL.captures_iter(&script) {
        let name = &call[1];
        let range = call.get_match().range();
        let arguments = &script[range.end..];
        let after = arguments.get(closing(arguments, ['(', ')']) + 1..).unwrap_or_default();
        let problem = if methods.iter().any(|method| method == name) {
            format!(
                "`{name}` uses `this`, and what it changed in a field would be lost; call it on a variable, as in `state.{name}()`"
            )
        } else if TAKING.contains(&name) && GOES_ON.is_match(after) {
            format!(
                "what `{name}` takes from a field would stay there when the chain goes on; give its result a name first, as in `let item = state.list.{name}(…);`"
            )
        } else {
            continue;
        };
        if ENDS_IN_FIELD.is_match(&script[..range.start]) {
            return Err(SetupError(problem));
        }
    }
    Ok(())
}

/// The offset of the bracket that closes the one just before `text`.
fn closing(text: &str, [open, close]: [char; 2]) -> usize {
    let mut depth = 1;
    let is_closing = |character| {
        depth += i32::from(character == open) - i32::from(character == close);
        depth == 0
    };
    text.find(is_closing).unwrap_or(text.len())
}
