//! One stored trial, and finding it by a part of its id.

use std::path::Path;

use rig_core::config::ConfigError;
use rig_core::error::{Error, ErrorKind};
use rig_core::trace::Trace;
use serde::de::IgnoredAny;

use super::lines::{
    TRACES, TRIALS, TraceLine, no_trace, parse_id, read_line_at, read_placed_lines, trial_folders,
};
use crate::trial::TrialResult;

/// One trial, with the trace that its result rests on.
#[derive(Debug, Clone)]
pub struct Trial {
    #[doc(hidden)]
    pub result: TrialResult,
    #[doc(hidden)]
    pub trace: Trace,
}

impl Trial {
    /// Reads a trial from a run's folder, by its id or by a part that only its id has.
    /// The run need not have finished.
    pub fn open(folder: impl AsRef<Path>, id: &str) -> Result<Self, Error> {
        let folder = folder.as_ref();
        let mut ids = Vec::new();
        for folder in trial_folders(folder) {
            for line in read_placed_lines(folder.join(TRIALS), parse_id)? {
                let (offset, id) = line?;
                ids.push((id, (folder.clone(), offset)));
            }
        }
        let (folder, offset) =
            choose(&ids, id).map_err(|error| error.into_error(ErrorKind::Argument))?;
        let result: TrialResult = read_line_at(&folder.join(TRIALS), *offset)?;
        for line in read_placed_lines(folder.join(TRACES), parse_id)? {
            let (offset, id) = line?;
            if id == result.id {
                let line: TraceLine<IgnoredAny, Trace> =
                    read_line_at(&folder.join(TRACES), offset)?;
                return Ok(Self { result, trace: line.events });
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

fn choose<'t, Place>(trials: &'t [(String, Place)], id: &str) -> Result<&'t Place, ConfigError> {
    if let Some((_, exact)) = trials.iter().find(|(own, _)| own == id) {
        return Ok(exact);
    }
    let fitting: Vec<_> = trials.iter().filter(|(own, _)| own.contains(id)).collect();
    match (&fitting[..], fitting.iter().map(|(own, _)| own).min()) {
        ([(_, only)], _) => Ok(only),
        (several, Some(first)) => Err(ConfigError::new(
            format!("`{id}` is part of {} trial ids", several.len()),
            format!("name one, such as `{first}`"),
        )),
        _ => Err(ConfigError::unknown("trial", id, trials.iter().map(|(own, _)| own))),
    }
}
