//! Reads a few trials of a large run, without holding the rest.

use std::collections::HashMap;
use std::path::PathBuf;

use rig_core::error::Error;
use rig_core::trace::Trace;
use serde::de::IgnoredAny;

use super::lines::{
    ADAPTIVE, REPORT, TRACES, TRIALS, TraceLine, no_trace, parse, parse_id, read_line_at,
    read_placed_lines, trial_folders,
};
use super::run::Run;
use super::trial::Trial;
use crate::trial::TrialResult;

/// Where a trial's result is stored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub is_adaptive: bool,
    offset: u64,
}

/// Where the traces of some trials start, by id.
pub(crate) struct Bookmarks(HashMap<(bool, String), u64>);

impl Run {
    pub(crate) fn report_path(&self) -> PathBuf {
        self.folder.join(REPORT)
    }

    /// The fixed trials and then the adaptive ones, each in no fixed order.
    #[doc(hidden)]
    pub fn each_result(&self, mut visit: impl FnMut(Place, TrialResult)) -> Result<(), Error> {
        for folder in trial_folders(&self.folder) {
            for line in read_placed_lines(folder.join(TRIALS), parse)? {
                let (offset, result) = line?;
                visit(Place { is_adaptive: folder != self.folder, offset }, result);
            }
        }
        Ok(())
    }

    pub(crate) fn bookmarks(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Bookmarks, Error> {
        let mut found = HashMap::new();
        for folder in trial_folders(&self.folder) {
            for line in read_placed_lines(folder.join(TRACES), parse_id)? {
                let (offset, id) = line?;
                found.extend(is_wanted(&id).then(|| ((folder != self.folder, id), offset)));
            }
        }
        Ok(Bookmarks(found))
    }

    pub(crate) fn trial_at(&self, place: Place, traces: &Bookmarks) -> Result<Trial, Error> {
        let folder =
            if place.is_adaptive { self.folder.join(ADAPTIVE) } else { self.folder.clone() };
        let (result, path): (TrialResult, _) =
            (read_line_at(&folder.join(TRIALS), place.offset)?, folder.join(TRACES));
        let offset = traces
            .0
            .get(&(place.is_adaptive, result.id.clone()))
            .ok_or_else(|| no_trace(&path, &result.id))?;
        let line: TraceLine<IgnoredAny, Trace> = read_line_at(&path, *offset)?;
        Ok(Trial { result, trace: line.events })
    }
}
