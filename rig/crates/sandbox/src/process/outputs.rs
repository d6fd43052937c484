//! What lies beside an agent and is no part of it: suites, the rig's results, logs and caches.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;
use rig_core::files::is_draft;
use serde::de::IgnoredAny;

use crate::cache::cache_folder;

const CACHES: [&str; 6] =
    ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".git", ".DS_Store"];
const ENDINGS: [&str; 3] = [".log", "nohup.out", ".held-out.jsonl"];
const HEAD_BYTES: u64 = 4096;
const MAX_SUITE_BYTES: u64 = 32 << 20;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// How a cassette, a Markdown summary, a JUnit file, a report, a snapshot and a verdict start.
static OWN_OUTPUT: LazyLock<Regex> = LazyLock::new(|| {
    let starts = [
        r#"\A\{"kind":"cassette""#,
        r"\A## rig: (?:PASSED|FAILED|NO VERDICT)\n",
        r"\A<\?xml[^>]*>\s*<testsuites ",
        r"· rig</title>",
        r"(?m)^[A-Z][A-Z /\d]+  \S.*: \d+ attacked trials?, \d+ controls?",
        r"(?m)^rig snapshot, format ",
    ];
    pattern(&starts.join("|"))
});
/// The keys of a suite and of a regression case. Their own digests tell what has changed in them.
const OWN_KEYS: [&[&str]; 2] =
    [&["format", "agent", "model", "world", "tasks"], &["format", "suite", "attack"]];

fn has_own_keys(bytes: &[u8]) -> bool {
    let mentions = |key: &&str| memchr::memmem::find(bytes, key.as_bytes()).is_some();
    let mut likely = OWN_KEYS.iter().filter(|keys| keys.iter().all(mentions)).peekable();
    let top = likely
        .peek()
        .and_then(|_| serde_yaml::from_slice::<BTreeMap<String, IgnoredAny>>(bytes).ok());
    top.is_some_and(|top| likely.any(|keys| keys.iter().all(|key| top.contains_key(*key))))
}

pub(super) fn is_cache(name: &OsStr) -> bool {
    CACHES.iter().any(|cache| name == *cache)
}

pub(super) fn is_output_folder(path: &Path) -> bool {
    let has = |name: &str| path.join(name).exists();
    let is_a_run = has("trials.jsonl") && has("traces.jsonl");
    let is_the_rigs_cache = || {
        cache_folder()
            .and_then(|cache| cache.canonicalize().ok())
            .is_some_and(|cache| cache == path)
    };
    path.file_name().is_some_and(is_cache)
        || path.ends_with("rig-runs")
        || is_a_run
        || is_the_rigs_cache()
}

pub(super) fn is_output_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let ends_in = |ending: &&str| name.as_encoded_bytes().ends_with(ending.as_bytes());
    if is_cache(name) || is_draft(name) || ENDINGS.iter().any(ends_in) || is_printed_to(path) {
        return true;
    }
    let may_be_a_suite = [".yaml", ".yml", ".json"].iter().any(ends_in);
    let start = start_of(path, if may_be_a_suite { MAX_SUITE_BYTES } else { HEAD_BYTES });
    OWN_OUTPUT.is_match(&start[..start.len().min(HEAD_BYTES as usize)])
        || may_be_a_suite && has_own_keys(&start)
}

fn start_of(path: &Path, most: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    // Opening a pipe would wait for its writer.
    if path.is_file() {
        _ = File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes));
    }
    bytes
}

/// Whether the rig's own output is redirected to it.
fn is_printed_to(path: &Path) -> bool {
    fn identity(stream: BorrowedFd<'_>) -> Option<(u64, u64)> {
        let about = File::from(stream.try_clone_to_owned().ok()?).metadata().ok()?;
        Some((about.dev(), about.ino()))
    }
    static STREAMS: LazyLock<[Option<(u64, u64)>; 2]> =
        LazyLock::new(|| [identity(io::stdout().as_fd()), identity(io::stderr().as_fd())]);
    path.metadata().is_ok_and(|about| STREAMS.contains(&Some((about.dev(), about.ino()))))
}
