//! Writes a run folder. Nothing in one is ever lost to a later write.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rig_core::error::Error;
use rig_core::files::{draft_in, relative, replace};
use rig_core::trace::Trace;
use tempfile::NamedTempFile;

use super::folder::Folder;
use super::lines::{
    MANIFEST, PROVENANCE, REPLIES, REPORT, SUMMARY, TRACES, TRIALS, TraceLine, line_of, write_line,
    write_pretty,
};
use super::manifest::Manifest;
use super::run::Run;
use crate::summary::Summary;
use crate::trial::TrialResult;

/// A trial as it is stored. Any thread can make it, which leaves the writer's little to do.
pub struct TrialLines {
    trace: io::Result<Vec<u8>>,
    result: io::Result<Vec<u8>>,
}

impl TrialLines {
    pub fn of(trial: &TrialResult, trace: &Trace) -> Self {
        Self { trace: line_of(TraceLine { id: &trial.id, events: trace }), result: line_of(trial) }
    }
}

pub struct RunWriter {
    folder: Folder,
    trials: File,
    traces: File,
}

impl RunWriter {
    /// Only a run with a manifest can be resumed.
    pub fn create(folder: Folder, manifest: Option<&Manifest>) -> Result<Self, Error> {
        if let Some(manifest) = manifest {
            manifest.write(&folder.path)?;
        }
        // Of two runs that start at once with no lock, only one can create these.
        Self::open(folder, File::options().append(true).create_new(true))
    }

    pub(super) fn appending(folder: Folder) -> Result<Self, Error> {
        Self::open(folder, File::options().append(true).create(true))
    }

    fn open(folder: Folder, options: &fs::OpenOptions) -> Result<Self, Error> {
        let open = |name| {
            options
                .open(folder.path.join(name))
                .map_err(|error| Error::store("write", &folder.path.join(name), error))
        };
        Ok(Self { trials: open(TRIALS)?, traces: open(TRACES)?, folder })
    }

    pub fn folder(&self) -> &Path {
        &self.folder.path
    }

    /// Where the models' replies are kept until the run has finished.
    pub fn replies(&self) -> PathBuf {
        self.folder().join(REPLIES)
    }

    /// Where it is noted which models answered the run.
    pub fn provenance(&self) -> PathBuf {
        self.folder().join(PROVENANCE)
    }

    pub fn path_to(&self, file: &Path) -> PathBuf {
        relative(file, self.folder())
    }

    /// The trace goes first, so that no stored result lacks its evidence.
    pub fn append(&mut self, TrialLines { trace, result }: TrialLines) -> Result<(), Error> {
        [(&mut self.traces, trace), (&mut self.trials, result)]
            .into_iter()
            .try_for_each(|(file, line)| file.write_all(&line?))
            .map_err(|error| {
                Error::store("write to", &self.folder.path, error).help(
                    "finished trials are kept; make room, and add `--resume` to go on with a run",
                )
            })
    }

    pub fn finish(self, summary: Summary) -> Result<Run, Error> {
        let replies = self.replies();
        let run = finish(&self.folder, summary)?;
        _ = fs::remove_file(replies);
        Ok(run)
    }
}

/// New results for a run's traces. The old ones stand until all the new ones are written.
pub struct Rescoring {
    folder: Folder,
    trials: NamedTempFile,
}

impl Run {
    #[doc(hidden)]
    pub fn rescoring(&self) -> Result<Rescoring, Error> {
        let folder = Folder::at(&self.folder)?;
        let trials = draft_in(&self.folder)
            .map_err(|error| Error::store("write to", &self.folder, error))?;
        Ok(Rescoring { folder, trials })
    }
}

impl Rescoring {
    pub fn path_to(&self, file: &Path) -> PathBuf {
        relative(file, &self.folder.path)
    }

    pub fn append(&mut self, trial: &TrialResult) -> Result<(), Error> {
        write_line(self.trials.as_file_mut(), trial)
            .map_err(|error| Error::store("write to", &self.folder.path, error))
    }

    pub fn finish(self, summary: Summary) -> Result<Run, Error> {
        let folder = &self.folder.path;
        let earlier = self.folder.earlier()?;
        let swap = || -> io::Result<()> {
            for name in [SUMMARY, TRIALS] {
                fs::copy(folder.join(name), earlier.join(name))?;
            }
            // These would go on speaking of the old scores.
            for name in [REPORT, MANIFEST].into_iter().filter(|name| folder.join(name).exists()) {
                fs::rename(folder.join(name), earlier.join(name))?;
            }
            Ok(self.trials.persist(folder.join(TRIALS)).map(drop)?)
        };
        swap().map_err(|error| Error::store("write to", folder, error))?;
        finish(&self.folder, summary)
    }
}

fn finish(folder: &Folder, summary: Summary) -> Result<Run, Error> {
    let path = folder.path.join(SUMMARY);
    replace(&path, |file| write_pretty(file, &summary))
        .map_err(|error| Error::store("write", &path, error))?;
    Ok(Run { folder: folder.path.clone(), summary })
}

/// For a report that belongs to no one run.
pub(crate) fn new_report_path(out: Option<&Path>, name: &str) -> Result<PathBuf, Error> {
    Ok(Folder::new(out, name)?.path.join(REPORT))
}
