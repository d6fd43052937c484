//! Snapshot files, in insta's format: a YAML header between `---` lines, and then the text.

use std::path::{Path, PathBuf};

use rig_core::digest::digest;
use rig_core::error::{Error, ErrorKind};
use rig_core::files::text_file;
use rig_core::text::printable_json;
use serde_json::json;

use super::text::FIRST_LINE;

pub(super) const EXTENSION: &str = ".snap";
/// What `cargo insta review` looks for.
pub(super) const PENDING: &str = ".snap.new";

/// Starts the name of each of a suite's snapshots.
pub(super) fn prefix(suite: &str) -> String {
    format!("{}__", file_safe(suite))
}

/// Distinct for distinct names, even on a file system that ignores case.
pub(super) fn file_safe(name: &str) -> String {
    let words = name
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
        .filter(|word| !word.is_empty());
    let safe: String =
        words.collect::<Vec<_>>().join("_").to_ascii_lowercase().chars().take(64).collect();
    if safe == name { safe } else { format!("{safe}-{}", &digest(&name)[..6]) }
}

fn signature(suite: &str) -> String {
    format!(
        "description: {}",
        printable_json(&json!(format!("transcripts of the rig suite {suite}")))
    )
}

/// `suite_file` is from the snapshot's folder.
pub(super) fn with_header(suite: &str, suite_file: &Path, variant: &str, text: &str) -> String {
    format!(
        "---\n{}\nexpression: {}\ninput_file: {}\n---\n{text}",
        signature(suite),
        printable_json(&json!(variant)),
        printable_json(&json!(suite_file.to_string_lossy()))
    )
}

pub(super) struct Stored {
    header: String,
    pub text: String,
}

impl Stored {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let whole =
            text_file::read(path).map_err(|error| Error::new(ErrorKind::Store, error.message))?;
        let (header, text) = whole
            .strip_prefix("---\n")
            .and_then(|rest| rest.split_once("\n---\n"))
            .unwrap_or(("", &whole));
        Ok(Self { header: header.into(), text: text.into() })
    }

    /// By its header, which a renamed file keeps. insta rewrites a header, but not these words.
    pub fn is_of(&self, suite: &str) -> bool {
        let unquoted = |line: &str| line.replace('"', "");
        self.header.lines().any(|line| unquoted(line) == unquoted(&signature(suite)))
    }

    /// The file of the suite that wrote it, from its own folder. Older snapshots name none.
    pub fn suite_file(&self) -> Option<PathBuf> {
        let header: serde_yaml::Value = serde_yaml::from_str(&self.header).ok()?;
        header.get("input_file")?.as_str().map(Into::into)
    }

    pub fn is_of_a_later_format(&self) -> bool {
        self.text
            .lines()
            .next()
            .is_some_and(|line| line.starts_with("rig snapshot, format ") && line != FIRST_LINE)
    }
}
