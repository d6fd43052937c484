//! A run folder: `summary.json`, `trials.jsonl` and `traces.jsonl`.

mod attempts;
mod earlier;
mod findings;
mod folder;
mod ledger;
mod lines;
mod manifest;
mod places;
mod resume;
mod trial;
mod write;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use attempts::ADAPTIVE;
pub(crate) use attempts::{AttemptWriter, adaptive_results, read_attempts};
pub(crate) use earlier::{earlier_successes, retried_trials};
pub(crate) use findings::findings_file;
pub(crate) use folder::Folder;
pub(crate) use ledger::{HeldOutRun, Ledger};
pub(crate) use manifest::Manifest;
pub(crate) use places::Place;
pub(crate) use resume::{Resumed, Unfinished, resume};
pub use trial::Trial;
pub(crate) use write::{RunWriter, TrialLines, new_report_path};

use crate::Error;
use crate::paths::in_real_folder;
use crate::score::TrialResult;
use crate::summary::Summary;
use crate::trace::Trace;
use lines::{SUMMARY, TRACES, TRIALS, TraceLine, parse, read_lines};

/// A finished run, on disk.
#[derive(Debug, Clone)]
pub struct Run {
    folder: PathBuf,
    summary: Summary,
}

impl Run {
    /// Opens the folder of a finished run.
    pub fn open(folder: impl Into<PathBuf>) -> Result<Self, Error> {
        let folder = folder.into();
        let path = folder.join(SUMMARY);
        let text = std::fs::read_to_string(&path).map_err(|error| {
            let help = if folder.join(TRIALS).exists() {
                "the run has not finished; go on with `--resume`, or see a trial with `rig show DIR TRIAL`"
            } else {
                "name the folder that `rig run` printed"
            };
            Error::store("read", &path, error).help(help)
        })?;
        Ok(Self {
            summary: parse(&text).map_err(|cause| Error::store("read", &path, cause))?,
            folder,
        })
    }

    /// Where it is stored.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// One of its variants, as told from another run's.
    pub(crate) fn name_of(&self, variant: &str) -> String {
        format!("{}:{variant}", self.folder.display())
    }

    /// Its verdict and counts.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The suite file that it was last scored with.
    pub fn suite_file(&self) -> Result<PathBuf, Error> {
        let path = self.folder.join(&self.summary.setup.suite_file);
        path.metadata().map(|_| in_real_folder(&path)).map_err(|error| {
            Error::store("find the run's suite at", &path, error).help("name it with `--suite`")
        })
    }

    /// Reads every trial's result, in the order of their ids.
    pub fn trials(&self) -> Result<Vec<TrialResult>, Error> {
        read_trials(&self.folder)
    }

    /// The same one at a time and in no fixed order, for a run that is too large to hold.
    pub fn results(
        &self,
    ) -> Result<impl Iterator<Item = Result<TrialResult, Error>> + use<>, Error> {
        read_lines(self.folder.join(TRIALS))
    }

    /// Every trial with its trace, one at a time and in no fixed order.
    pub(crate) fn each_trial(&self) -> Result<impl Iterator<Item = Result<Trial, Error>>, Error> {
        each_trial_in(&self.folder)
    }
}

/// Where a run keeps its own copy of what it records.
pub(crate) fn recording_in(folder: &Path) -> PathBuf {
    folder.join(lines::RECORDING)
}

/// The two files are in the same order unless the run was scored again, so little waits in memory.
pub(crate) fn each_trial_in(
    folder: &Path,
) -> Result<impl Iterator<Item = Result<Trial, Error>> + use<>, Error> {
    let (path, mut waiting) = (folder.join(TRACES), HashMap::new());
    let mut results = read_lines::<TrialResult>(folder.join(TRIALS))?;
    let mut traces = read_lines::<TraceLine<String, Trace>>(path.clone())?;
    let mut next = move || {
        let line = traces.next().transpose()?;
        while line.as_ref().is_none_or(|line| !waiting.contains_key(&line.id)) {
            let Some(result) = results.next().transpose()? else { break };
            if let Some(twin) = waiting.insert(result.id.clone(), result) {
                return Err(Error::store("read", &path, format!("`{}` has two results", twin.id)));
            }
        }
        let Some(TraceLine { id, events }) = line else {
            return waiting.drain().next().map_or(Ok(None), |(id, _)| Err(no_trace(&path, &id)));
        };
        let result = waiting.remove(&id).ok_or_else(|| {
            Error::store("read", &path, format!("its trace of `{id}` has no result"))
        })?;
        Ok(Some(Trial { result, trace: events }))
    };
    Ok(std::iter::from_fn(move || next().transpose()))
}

/// The folders that hold a run's trials: its own, and that of its attackers if it has any.
fn trial_folders(folder: &Path) -> impl Iterator<Item = PathBuf> {
    [folder.to_owned()]
        .into_iter()
        .chain(Some(folder.join(ADAPTIVE)).filter(|adaptive| adaptive.is_dir()))
}

/// The fixed trials of a run, which need not have finished, and then the adaptive ones.
pub(crate) fn every_trial(
    folder: &Path,
) -> Result<impl Iterator<Item = Result<Trial, Error>>, Error> {
    Ok(trial_folders(folder)
        .map(|folder| each_trial_in(&folder))
        .collect::<Result<Vec<_>, _>>()?
        .into_iter()
        .flatten())
}

fn no_trace(path: &Path, id: &str) -> Error {
    Error::store("read", path, format!("it has no trace of `{id}`"))
}

fn read_trials(folder: &Path) -> Result<Vec<TrialResult>, Error> {
    let mut trials: Vec<TrialResult> =
        read_lines(folder.join(TRIALS))?.collect::<Result<_, _>>()?;
    trials.sort_by(|one, other| one.id.cmp(&other.id));
    Ok(trials)
}
