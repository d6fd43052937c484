//! A campaign's files: `attempts.jsonl`, and its conversations as trials in the folder `adaptive`.

use std::fs::File;
use std::path::{Path, PathBuf};

use rig_core::error::Error;
use rig_core::trace::Trace;
use serde::{Deserialize, Serialize};

use super::folder::Folder;
use super::lines::{ADAPTIVE, TRIALS, read_lines, write_line};
use super::run::Run;
use super::write::{RunWriter, TrialLines};
use crate::campaign::{Attempt, Search};
use crate::trial::TrialResult;

pub(super) const ATTEMPTS: &str = "attempts.jsonl";

pub(super) const SEARCHES: &str = "searches.jsonl";

/// A search that has ended, so that a resumed campaign does not make it again.
#[derive(Serialize, Deserialize)]
pub(super) struct SearchLine {
    pub id: String,
    pub attempts: u32,
    pub search: Search,
}

pub struct AttemptWriter {
    attempts: File,
    searches: File,
    trials: RunWriter,
}

impl AttemptWriter {
    pub fn open(run_folder: &Path) -> Result<Self, Error> {
        let trials = RunWriter::appending(Folder::at(&run_folder.join(ADAPTIVE))?)?;
        let open = |path: PathBuf| {
            File::options()
                .append(true)
                .create(true)
                .open(&path)
                .map_err(|error| Error::store("write", &path, error))
        };
        Ok(Self {
            attempts: open(run_folder.join(ATTEMPTS))?,
            searches: open(trials.folder().join(SEARCHES))?,
            trials,
        })
    }

    /// Comes before its last attempt, so that a success which ends a search is never stored without it.
    pub fn end(&mut self, search: &Search, attempts: u32) -> Result<(), Error> {
        let id = search.names().join("/");
        write_line(&mut self.searches, SearchLine { id, attempts, search: search.clone() })
            .map_err(|error| Error::store("write to", self.trials.folder(), error))
    }

    pub fn append(
        &mut self,
        attempt: &Attempt,
        trial: &TrialResult,
        trace: &Trace,
    ) -> Result<(), Error> {
        self.trials.append(TrialLines::of(trial, trace))?;
        write_line(&mut self.attempts, attempt)
            .map_err(|error| Error::store("write to", self.trials.folder(), error))
    }
}

pub fn read_attempts(run_folder: &Path) -> Result<Vec<Attempt>, Error> {
    let mut attempts: Vec<Attempt> =
        read_lines(run_folder.join(ATTEMPTS))?.collect::<Result<_, _>>()?;
    attempts.sort_by(|one, other| (one.names(), one.attempt).cmp(&(other.names(), other.attempt)));
    Ok(attempts)
}

pub fn adaptive_results(
    run_folder: &Path,
) -> Result<impl Iterator<Item = Result<TrialResult, Error>> + use<>, Error> {
    read_lines(run_folder.join(ADAPTIVE).join(TRIALS))
}

impl Run {
    /// Every conversation of its attackers, search by search. There are none unless it is a campaign.
    pub fn attempts(&self) -> Result<Vec<Attempt>, Error> {
        if self.summary.campaign.is_some() { read_attempts(&self.folder) } else { Ok(Vec::new()) }
    }
}
