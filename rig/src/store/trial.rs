//! One stored trial, and finding it by a part of its id.

use std::path::Path;

use super::lines::{TRACES, TraceLine, read_lines};
use super::{no_trace, read_trials, trial_folders};
use crate::fault::Fault;
use crate::score::TrialResult;
use crate::trace::Trace;
use crate::{Error, ErrorKind};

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
