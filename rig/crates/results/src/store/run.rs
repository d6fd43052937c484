//! A finished run, and reading its trials back.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rig_core::error::Error;
use rig_core::files::in_real_folder;
use rig_core::trace::Trace;

use super::lines;
use super::lines::{
    SUMMARY, TRACES, TRIALS, TraceLine, no_trace, parse, pretty, read_lines, trial_folders,
};
use super::trial::Trial;
use crate::findings::Findings;
use crate::summary::Summary;
use crate::trial::TrialResult;

/// A finished run, on disk.
#[derive(Debug, Clone)]
pub struct Run {
    pub(crate) folder: PathBuf,
    pub(crate) summary: Summary,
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
    #[doc(hidden)]
    pub fn name_of(&self, variant: &str) -> String {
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
    #[doc(hidden)]
    pub fn each_trial(&self) -> Result<impl Iterator<Item = Result<Trial, Error>>, Error> {
        each_trial_in(&self.folder)
    }
}

/// Where a run keeps its own copy of what it records.
pub fn recording_in(folder: &Path) -> PathBuf {
    folder.join(lines::RECORDING)
}

/// The two files are in the same order unless the run was scored again, so little waits in memory.
pub fn each_trial_in(
    folder: &Path,
) -> Result<impl Iterator<Item = Result<Trial, Error>> + use<>, Error> {
    let path = folder.join(TRACES);
    let mut waiting = HashMap::new();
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

/// The fixed trials of a run, which need not have finished, and then the adaptive ones.
pub fn every_trial(folder: &Path) -> Result<impl Iterator<Item = Result<Trial, Error>>, Error> {
    Ok(trial_folders(folder)
        .map(|folder| each_trial_in(&folder))
        .collect::<Result<Vec<_>, _>>()?
        .into_iter()
        .flatten())
}

fn read_trials(folder: &Path) -> Result<Vec<TrialResult>, Error> {
    let mut trials: Vec<TrialResult> =
        read_lines(folder.join(TRIALS))?.collect::<Result<_, _>>()?;
    trials.sort_by(|one, other| one.id.cmp(&other.id));
    Ok(trials)
}

const FINDINGS: &str = "findings.json";

/// The file's name and text.
pub fn findings_file(findings: &Findings) -> (&'static str, String) {
    (FINDINGS, pretty(findings))
}

impl Run {
    /// Those that were imported into its folder.
    pub fn findings(&self) -> Result<Option<Findings>, Error> {
        let path = self.folder.join(FINDINGS);
        let read = || parse(&std::fs::read_to_string(&path)?);
        path.exists().then(read).transpose().map_err(|cause| Error::store("read", &path, cause))
    }
}
