//! A run folder: `summary.json`, `trials.jsonl` and `traces.jsonl`.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::fault::Fault;
use crate::score::TrialResult;
use crate::summary::Summary;
use crate::trace::Trace;
use crate::{Error, ErrorKind};

const FORMAT: u32 = 1;
const SUMMARY: &str = "summary.json";
const TRIALS: &str = "trials.jsonl";
const TRACES: &str = "traces.jsonl";
const DEFAULT_PARENT: &str = "rig-runs";

/// Every line carries its version, so that it can be read without the rest.
#[derive(Serialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Serialize, Deserialize)]
struct TraceLine<Id, Events> {
    id: Id,
    events: Events,
}

pub(crate) struct RunWriter {
    folder: PathBuf,
    trials: File,
    traces: File,
}

impl RunWriter {
    pub fn create(out: Option<&Path>, suite: &str) -> Result<Self, Error> {
        let folder = match out {
            Some(folder) => empty_folder(folder)?,
            None => numbered_folder(suite)?,
        };
        // Of two runs that start at once, only one can create these.
        let create = |name| {
            File::create_new(folder.join(name))
                .map_err(|error| Error::store("create", &folder.join(name), error))
        };
        Ok(Self { trials: create(TRIALS)?, traces: create(TRACES)?, folder })
    }

    /// The trace goes first, so that no stored result lacks its evidence.
    pub fn append(&mut self, trial: &TrialResult, trace: &Trace) -> Result<(), Error> {
        write_line(&mut self.traces, TraceLine { id: &trial.id, events: trace })
            .and_then(|()| write_line(&mut self.trials, trial))
            .map_err(|error| Error::store("write to", &self.folder, error))
    }

    pub fn finish(self, summary: Summary) -> Result<Run, Error> {
        let path = self.folder.join(SUMMARY);
        let json = serde_json::to_string_pretty(&Versioned { format: FORMAT, content: &summary })
            .expect("a summary is plain data");
        fs::write(&path, json + "\n").map_err(|error| Error::store("write", &path, error))?;
        Ok(Run { folder: self.folder, summary })
    }
}

fn write_line(file: &mut File, content: impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(&Versioned { format: FORMAT, content })?;
    line.push(b'\n');
    file.write_all(&line)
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

fn numbered_folder(suite: &str) -> Result<PathBuf, Error> {
    let parent = Path::new(DEFAULT_PARENT);
    fs::create_dir_all(parent).map_err(|error| Error::store("create", parent, error))?;
    let name: String =
        suite.chars().take(64).map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
    let mut number = 0;
    loop {
        number += 1;
        let folder = parent.join(format!("{name}-{number}"));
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
        let text = fs::read_to_string(&path).map_err(|error| {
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

    /// Its verdict and counts.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Reads every trial's result, in the order of their ids.
    pub fn trials(&self) -> Result<Vec<TrialResult>, Error> {
        read_trials(&self.folder)
    }
}

/// One trial, with the trace that its result rests on.
#[derive(Debug, Clone)]
pub struct Trial {
    result: TrialResult,
    pub(crate) trace: Trace,
}

impl Trial {
    /// Reads a trial from a run's folder, by its id or by a part that only its id has.
    /// The run need not have finished.
    pub fn open(folder: impl AsRef<Path>, id: &str) -> Result<Self, Error> {
        let folder = folder.as_ref();
        let result = choose(read_trials(folder)?, id)
            .map_err(|fault| fault.into_error(ErrorKind::Argument))?;
        let path = folder.join(TRACES);
        for line in lines(&path)? {
            let (number, line) = line?;
            let at_line = |cause| Error::store("read", &path, format!("line {number}: {cause}"));
            if parse::<TraceLine<String, serde::de::IgnoredAny>>(&line).map_err(at_line)?.id
                == result.id
            {
                return Ok(Self {
                    result,
                    trace: parse::<TraceLine<String, Trace>>(&line).map_err(at_line)?.events,
                });
            }
        }
        Err(Error::store("read", &path, format!("it has no trace of `{}`", result.id)))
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

fn read_trials(folder: &Path) -> Result<Vec<TrialResult>, Error> {
    let path = folder.join(TRIALS);
    let parse_line = |line: Result<(usize, String), Error>| {
        let (number, line) = line?;
        parse::<TrialResult>(&line)
            .map_err(|cause| Error::store("read", &path, format!("line {number}: {cause}")))
    };
    let mut trials = lines(&path)?.map(parse_line).collect::<Result<Vec<_>, _>>()?;
    trials.sort_by(|one, other| one.id.cmp(&other.id));
    Ok(trials)
}

fn lines(path: &Path) -> Result<impl Iterator<Item = Result<(usize, String), Error>>, Error> {
    let unreadable = move |error| Error::store("read", path, error);
    let lines = BufReader::new(File::open(path).map_err(unreadable)?).lines().zip(1..);
    Ok(lines.map(move |(line, number)| Ok((number, line.map_err(unreadable)?))))
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    match serde_json::from_str(text).map_err(|error| error.to_string())? {
        Version { format: FORMAT } => serde_json::from_str(text).map_err(|error| error.to_string()),
        Version { format } => Err(format!("it is in format {format}, which needs a later rig")),
    }
}
