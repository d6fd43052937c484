//! The record of every held-out run, beside its suite. It only grows.

use std::fs::File;
use std::path::{Path, PathBuf};

use rig_core::error::{Error, ErrorKind};
use rig_core::files::text_file;
use serde::{Deserialize, Serialize};

use super::lines::{parse, write_line};
use crate::summary::Breaches;

/// One variant's meeting with the held-out set.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HeldOutRun {
    pub time: String,
    pub variant: String,
    /// The digest of the comparison set.
    pub comparison: String,
    /// The digest of the defence.
    pub defence: String,
    /// `None` in the line that is written before the run starts, so that one which is killed still counts.
    pub result: Option<Breaches>,
}

pub struct Ledger {
    path: PathBuf,
    pub earlier: Vec<HeldOutRun>,
}

impl Ledger {
    pub fn open(suite: &Path) -> Result<Self, Error> {
        let path = suite.with_extension("held-out.jsonl");
        let text = if path.exists() {
            text_file::read(&path).map_err(|error| error.into_error(ErrorKind::Store))?
        } else {
            String::new()
        };
        let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
        let read = |(line, number): (&str, usize)| {
            parse(line)
                .map_err(|cause| Error::store("read", &path, format!("line {number}: {cause}")))
        };
        Ok(Self { earlier: lines.map(read).collect::<Result<_, _>>()?, path })
    }

    pub fn append(&self, run: &HeldOutRun) -> Result<(), Error> {
        let append = || {
            // An editor may have taken the last line feed.
            let is_open = std::fs::read(&self.path)
                .is_ok_and(|bytes| bytes.last().is_some_and(|last| *last != b'\n'));
            let mut file = File::options().create(true).append(true).open(&self.path)?;
            std::io::Write::write_all(&mut file, if is_open { b"\n" } else { b"" })?;
            write_line(&mut file, run)
        };
        append().map_err(|error| Error::store("write to", &self.path, error))
    }
}
