//! The files that options name, none of which may take the place of another.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use agent_rig::{Error, ErrorKind, Review, Run, Suite};

use crate::arguments::{CallsArguments, OutputArguments, RunArguments};
use crate::terminal::quoted;

const RUN_FILES: [&str; 11] = [
    "run.json",
    "summary.json",
    "trials.jsonl",
    "traces.jsonl",
    "replies.jsonl",
    "provenance.jsonl",
    "recording.jsonl",
    "attempts.jsonl",
    "searches.jsonl",
    "findings.json",
    "report.html",
];

fn real(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.into())
}

/// What tells a file that has content from others, under any of its names.
fn identity(path: &Path) -> Option<(u64, u64)> {
    let about = path.metadata().ok().filter(|about| about.is_file() && about.len() > 0)?;
    Some((about.dev(), about.ino()))
}

fn is_a_suite_or_a_cassette(path: &Path) -> bool {
    let mut start = Vec::new();
    // Reading a pipe or a terminal would wait.
    identity(path).is_some() && {
        _ = File::open(path).and_then(|file| file.take(64).read_to_end(&mut start));
        String::from_utf8_lossy(&start).contains(r#""kind":"cassette""#)
            || Suite::load(path).is_ok()
    }
}

impl RunArguments {
    /// Loads the suite.
    pub fn suite(&self) -> Result<Suite, Box<dyn std::error::Error>> {
        let suite = Suite::load(&self.suite)?;
        self.output.require_apart_from(&suite, self.calls.cassette())?;
        Ok(suite)
    }
}

impl CallsArguments {
    pub fn cassette(&self) -> Option<&PathBuf> {
        self.record.as_ref().or(self.replay.as_ref())
    }
}

impl OutputArguments {
    pub fn require_apart_from(
        &self,
        suite: &Suite,
        cassette: Option<&PathBuf>,
    ) -> Result<(), Error> {
        let mut seen = HashSet::new();
        let inputs = LazyCell::new(|| {
            HashSet::<_>::from_iter(
                agent_rig::input_files(suite).iter().filter_map(|path| identity(path)),
            )
        });
        for path in cassette.into_iter().chain(&self.junit).chain(&self.markdown) {
            let file = real(path);
            // A cassette is the only one of them that is JSON Lines.
            let is_lines =
                Some(path) != cassette && path.extension().is_some_and(|end| end == "jsonl");
            let is_a_snapshot = path.extension().is_some_and(|end| end == "snap");
            if identity(path).is_some_and(|file| inputs.contains(&file)) {
                return Err(Error::new(
                    ErrorKind::Argument,
                    format!(
                        "{} is one of the files of the suite or its agent, and the rig would overwrite it",
                        quoted(path)
                    ),
                ));
            } else if Some(path) != cassette && is_a_suite_or_a_cassette(path) {
                return Err(Error::new(
                    ErrorKind::Argument,
                    format!(
                        "{} is a suite or a cassette, and the rig would overwrite it",
                        quoted(path)
                    ),
                ));
            } else if is_lines || is_a_snapshot || RUN_FILES.iter().any(|name| file.ends_with(name))
            {
                return Err(Error::new(
                    ErrorKind::Argument,
                    format!(
                        "{} is named like a run's own files, and could overwrite one",
                        quoted(path)
                    ),
                ));
            } else if !seen.insert(file) {
                return Err(Error::new(
                    ErrorKind::Argument,
                    format!(
                        "{} is named twice, and one file would overwrite the other",
                        quoted(path)
                    ),
                ));
            }
        }
        Ok(())
    }

    pub fn write(
        &self,
        run: &Run,
        review: Option<&Review>,
    ) -> Result<(), Box<dyn std::error::Error>> {
        let write = |path: &PathBuf, text: String| {
            let written = path
                .parent()
                .map_or(Ok(()), std::fs::create_dir_all)
                .and_then(|()| std::fs::write(path, text));
            written.map_err(|error| format!("cannot write {}: {error}", quoted(path)))
        };
        if let Some(path) = &self.junit {
            write(path, run.junit(review)?)?;
        }
        if let Some(path) = &self.markdown {
            write(path, run.markdown(review))?;
        }
        Ok(())
    }
}
