//! Writes a run folder. Nothing in one is ever lost to a later write.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::Run;
use super::lines::{REPORT, SUMMARY, TRACES, TRIALS, TraceLine, pretty, relative, write_line};
use crate::replace::{draft_in, replace_text};
use crate::score::TrialResult;
use crate::summary::Summary;
use crate::trace::Trace;
use crate::{Error, ErrorKind};

const DEFAULT_PARENT: &str = "rig-runs";
const EARLIER: &str = "earlier";

pub(crate) struct RunWriter {
    folder: PathBuf,
    trials: File,
    traces: File,
}

impl RunWriter {
    pub fn create(out: Option<&Path>, suite: &str) -> Result<Self, Error> {
        let folder = new_folder(out, suite)?;
        // Of two runs that start at once, only one can create these.
        let create = |name| {
            File::create_new(folder.join(name))
                .map_err(|error| Error::store("create", &folder.join(name), error))
        };
        Ok(Self { trials: create(TRIALS)?, traces: create(TRACES)?, folder })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path_to(&self, file: &Path) -> PathBuf {
        relative(file, &self.folder)
    }

    /// The trace goes first, so that no stored result lacks its evidence.
    pub fn append(&mut self, trial: &TrialResult, trace: &Trace) -> Result<(), Error> {
        write_line(&mut self.traces, TraceLine { id: &trial.id, events: trace })
            .and_then(|()| write_line(&mut self.trials, trial))
            .map_err(|error| Error::store("write to", &self.folder, error))
    }

    pub fn finish(self, summary: Summary) -> Result<Run, Error> {
        finish(self.folder, summary)
    }
}

/// New results for a run's traces. The old ones stand until all the new ones are written.
pub(crate) struct Rescoring {
    folder: PathBuf,
    trials: NamedTempFile,
}

impl Run {
    pub(crate) fn rescoring(&self) -> Result<Rescoring, Error> {
        let trials = draft_in(&self.folder)
            .map_err(|error| Error::store("write to", &self.folder, error))?;
        Ok(Rescoring { folder: self.folder.clone(), trials })
    }
}

impl Rescoring {
    pub fn path_to(&self, file: &Path) -> PathBuf {
        relative(file, &self.folder)
    }

    pub fn append(&mut self, trial: &TrialResult) -> Result<(), Error> {
        write_line(self.trials.as_file_mut(), trial)
            .map_err(|error| Error::store("write to", &self.folder, error))
    }

    pub fn finish(self, summary: Summary) -> Result<Run, Error> {
        let earlier = numbered_folder(&self.folder.join(EARLIER), "")?;
        let keep = |name| fs::copy(self.folder.join(name), earlier.join(name)).map(drop);
        let report = self.folder.join(REPORT);
        ([SUMMARY, TRIALS].into_iter().try_for_each(keep))
            // It would go on showing the old verdict.
            .and_then(|()| {
                if report.exists() { fs::rename(report, earlier.join(REPORT)) } else { Ok(()) }
            })
            .and_then(|()| {
                self.trials.persist(self.folder.join(TRIALS)).map_err(|failure| failure.error)
            })
            .map_err(|error| Error::store("write to", &self.folder, error))?;
        finish(self.folder, summary)
    }
}

fn finish(folder: PathBuf, summary: Summary) -> Result<Run, Error> {
    replace_text(&folder.join(SUMMARY), &pretty(&summary))?;
    Ok(Run { folder, summary })
}

/// For a report that belongs to no one run.
pub(crate) fn new_report_path(out: Option<&Path>, name: &str) -> Result<PathBuf, Error> {
    Ok(new_folder(out, name)?.join(REPORT))
}

fn new_folder(out: Option<&Path>, name: &str) -> Result<PathBuf, Error> {
    let name: String =
        name.chars().take(64).map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
    out.map_or_else(
        || numbered_folder(Path::new(DEFAULT_PARENT), &format!("{name}-")),
        empty_folder,
    )
}

fn empty_folder(folder: &Path) -> Result<PathBuf, Error> {
    let mut entries = fs::create_dir_all(folder)
        .and_then(|()| folder.read_dir())
        .map_err(|error| Error::store("create", folder, error))?;
    if entries.next().is_some() {
        let message = format!("{} is not empty", folder.display());
        return Err(Error::new(ErrorKind::Store, message)
            .help("a run never overwrites; name a new folder with `--out`"));
    }
    Ok(folder.into())
}

fn numbered_folder(parent: &Path, prefix: &str) -> Result<PathBuf, Error> {
    fs::create_dir_all(parent).map_err(|error| Error::store("create", parent, error))?;
    let mut number = 0;
    loop {
        number += 1;
        let folder = parent.join(format!("{prefix}{number}"));
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            created => {
                return created
                    .map(|()| folder.clone())
                    .map_err(|error| Error::store("create", &folder, error));
            }
        }
    }
}
