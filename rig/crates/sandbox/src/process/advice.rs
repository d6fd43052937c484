//! What to add to a program's error, when one of the sandbox's rules is the likely cause.

use std::path::{Path, PathBuf};

use rig_core::agent::Size;

use super::program::Program;

const OUT_OF_MEMORY: [&str; 4] =
    ["MemoryError", "out of memory", "Cannot allocate memory", "allocation failed"];

/// `withheld` are the variables that were too long to set.
pub(super) fn on_failure(
    program: &Program,
    stderr: &str,
    withheld: &[String],
    memory: Size,
) -> Option<String> {
    if let Some(name) = withheld.iter().find(|name| stderr.contains(*name)) {
        return Some(format!(
            "the prompt or text for {name} is too long for a variable; read the file that {name}_FILE names"
        ));
    }
    if OUT_OF_MEMORY.iter().any(|sign| stderr.contains(sign)) {
        return Some(format!("it may need more than the `memory` limit of {memory}"));
    }
    let hidden =
        program.sandbox.as_ref()?.hidden().iter().filter(|path| is_mentioned(path, stderr));
    let name = |path: &PathBuf| {
        path.strip_prefix(&program.executable.folder).unwrap_or(path).display().to_string()
    };
    if let Some(name) = hidden.map(name).max_by_key(String::len) {
        return Some(format!(
            "`{name}` is hidden from the agent; to show it, list it under `agent.read`"
        ));
    }
    let is_missing = ["No such file", "ENOENT", "No module named", "Cannot find"]
        .iter()
        .any(|sign| stderr.contains(sign));
    is_missing.then(|| "to show the agent more files, list them under `agent.read`".into())
}

/// As a path, or as a module in quotes.
fn is_mentioned(path: &Path, stderr: &str) -> bool {
    let words = stderr.split(|c: char| c.is_whitespace() || "'\"/:,()".contains(c));
    let stem = path.file_stem().unwrap_or_default().display();
    words.into_iter().any(|word| path.file_name().is_some_and(|name| name == word))
        || ["'", "."].iter().any(|before| stderr.contains(&format!("{before}{stem}'")))
}
