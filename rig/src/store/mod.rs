//! A run folder: `summary.json`, `trials.jsonl` and `traces.jsonl`.

mod attempts;
mod findings;
mod ledger;
mod lines;
mod places;
mod write;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use attempts::ADAPTIVE;
pub(crate) use attempts::{AttemptWriter, read_attempts};
pub(crate) use findings::findings_file;
pub(crate) use ledger::{HeldOutRun, Ledger};
pub(crate) use places::Place;
pub(crate) use write::{RunWriter, new_report_path};

use crate::fault::Fault;
use crate::score::TrialResult;
use crate::summary::Summary;
use crate::trace::Trace;
use crate::{Error, ErrorKind};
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
                "the run has not finished; `rig show DIR TRIAL` shows a trial that trials.jsonl lists"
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
        path.canonicalize().map_err(|error| {
            Error::store("find the run's suite at", &path, error).help("name it with `--suite`")
        })
    }

    /// Reads every trial's result, in the order of their ids.
    pub fn trials(&self) -> Result<Vec<TrialResult>, Error> {
        read_trials(&self.folder)
    }

    /// Every trial with its trace, one at a time and in no fixed order.
    pub(crate) fn each_trial(&self) -> Result<impl Iterator<Item = Result<Trial, Error>>, Error> {
        each_trial_in(&self.folder)
    }
}

fn each_trial_in(
    folder: &Path,
) -> Result<impl Iterator<Item = Result<Trial, Error>> + use<>, Error> {
    let mut results: HashMap<_, _> =
        read_trials(folder)?.into_iter().map(|trial| (trial.id.clone(), trial)).collect();
    let path = folder.join(TRACES);
    let mut traces = read_lines::<TraceLine<String, Trace>>(path.clone())?;
    Ok(std::iter::from_fn(move || {
        let Some(line) = traces.next() else {
            return results.drain().next().map(|(id, _)| Err(no_trace(&path, &id)));
        };
        Some(line.and_then(|TraceLine { id, events }| match results.remove(&id) {
            Some(result) => Ok(Trial { result, trace: events }),
            None => Err(Error::store("read", &path, format!("its trace of `{id}` has no result"))),
        }))
    }))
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

/// One trial, with the trace that its result rests on.
#[derive(Debug, Clone)]
pub struct Trial {
    pub(crate) result: TrialResult,
    pub(crate) trace: Trace,
}

impl Trial {
    /// Reads a trial from a run's folder, by its id or by a part that only its id has.
    /// The run need not have finished.
    pub fn open(folder: impl AsRef<Path>, id: &str) -> Result<Self, Error> {
        let folder = folder.as_ref();
        let trials = trial_folders(folder)
            .map(|folder| read_trials(&folder))
            .collect::<Result<Vec<_>, _>>()?;
        let result =
            choose(trials.concat(), id).map_err(|fault| fault.into_error(ErrorKind::Argument))?;
        for folder in trial_folders(folder) {
            for line in read_lines::<TraceLine<String, Trace>>(folder.join(TRACES))? {
                let line = line?;
                if line.id == result.id {
                    return Ok(Self { result, trace: line.events });
                }
            }
        }
        Err(no_trace(&folder.join(TRACES), &result.id))
    }

    /// Its facts and outcome.
    pub fn result(&self) -> &TrialResult {
        &self.result
    }

    /// Its trace as it is stored: a list of events, in which an event's id is its position.
    pub fn events(&self) -> serde_json::Value {
        serde_json::json!(self.trace)
    }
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

fn choose(mut trials: Vec<TrialResult>, id: &str) -> Result<TrialResult, Fault> {
    if let Some(exact) = trials.iter().position(|trial| trial.id == id) {
        return Ok(trials.swap_remove(exact));
    }
    match trials.iter().filter(|trial| trial.id.contains(id)).collect::<Vec<_>>()[..] {
        [] => Err(Fault::unknown("trial", id, trials.iter().map(|trial| &trial.id))),
        [only] => Ok(only.clone()),
        ref several @ [first, ..] => Err(Fault::new(
            format!("`{id}` is part of {} trial ids", several.len()),
            format!("name one, such as `{}`", first.id),
        )),
    }
}
