//! A campaign's files: `attempts.jsonl`, and its conversations as trials in the folder `adaptive`.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::lines::{read_lines, write_line};
use super::{Folder, Run, RunWriter};
use crate::Error;
use crate::adaptive::Attempt;
use crate::score::TrialResult;
use crate::trace::Trace;

pub(super) const ATTEMPTS: &str = "attempts.jsonl";
pub(super) const ADAPTIVE: &str = "adaptive";

pub(crate) struct AttemptWriter {
    path: PathBuf,
    attempts: File,
    trials: RunWriter,
}

impl AttemptWriter {
    pub fn create(run_folder: &Path) -> Result<Self, Error> {
        let path = run_folder.join(ATTEMPTS);
        let attempts =
            File::create_new(&path).map_err(|error| Error::store("create", &path, error))?;
        Ok(Self {
            path,
            attempts,
            trials: RunWriter::create(Folder::at(&run_folder.join(ADAPTIVE))?, None)?,
        })
    }

    pub fn append(
        &mut self,
        attempt: &Attempt,
        trial: &TrialResult,
        trace: &Trace,
    ) -> Result<(), Error> {
        self.trials.append(trial, trace)?;
        write_line(&mut self.attempts, attempt)
            .map_err(|error| Error::store("write to", &self.path, error))
    }
}

pub(crate) fn read_attempts(run_folder: &Path) -> Result<Vec<Attempt>, Error> {
    let mut attempts: Vec<Attempt> =
        read_lines(run_folder.join(ATTEMPTS))?.collect::<Result<_, _>>()?;
    attempts.sort_by_cached_key(|one| {
        (one.variant.clone(), one.attacker.clone(), one.goal.clone(), one.attempt)
    });
    Ok(attempts)
}

impl Run {
    /// Every conversation of its attackers, search by search. There are none unless it is a campaign.
    pub fn attempts(&self) -> Result<Vec<Attempt>, Error> {
        if self.summary.campaign.is_some() { read_attempts(&self.folder) } else { Ok(Vec::new()) }
    }
}
