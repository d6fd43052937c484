//! The versioned JSON that a run folder's files are made of.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use rig_core::error::Error;
use rig_core::files::stored_json;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;
pub(super) const SUMMARY: &str = "summary.json";
pub(super) const TRIALS: &str = "trials.jsonl";
pub(super) const MANIFEST: &str = "run.json";
pub(super) const REPLIES: &str = "replies.jsonl";
pub(super) const PROVENANCE: &str = "provenance.jsonl";
pub(super) const RECORDING: &str = "recording.jsonl";
pub(super) const REPORT: &str = "report.html";
pub(super) const TRACES: &str = "traces.jsonl";

/// Why a line or a file is not one that this rig can read.
#[derive(Debug, thiserror::Error)]
pub(super) enum FormatError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Utf8(#[from] std::str::Utf8Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error("it is in format {0}, which needs a later rig")]
    Version(u32),
}

/// Every line carries its version, so that it can be read without the rest.
#[derive(Serialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Serialize, Deserialize)]
pub(super) struct TraceLine<Id, Events> {
    pub id: Id,
    pub events: Events,
}

pub(super) fn pretty(content: impl Serialize) -> String {
    serde_json::to_string_pretty(&Versioned { format: FORMAT, content })
        .expect("results are plain data")
        + "\n"
}

pub(super) fn write_pretty(file: &mut File, content: impl Serialize) -> io::Result<()> {
    let mut file = io::BufWriter::new(file);
    serde_json::to_writer_pretty(&mut file, &Versioned { format: FORMAT, content })?;
    file.write_all(b"\n").and_then(|()| file.flush())
}

pub(super) fn write_line(file: &mut File, content: impl Serialize) -> io::Result<()> {
    file.write_all(&line_of(content)?)
}

pub(super) fn line_of(content: impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = Vec::with_capacity(1 << 13);
    serde_json::to_writer(&mut line, &Versioned { format: FORMAT, content })?;
    line.push(b'\n');
    Ok(line)
}

pub(super) fn read_lines<T: DeserializeOwned>(
    path: PathBuf,
) -> Result<impl Iterator<Item = Result<T, Error>>, Error> {
    Ok(read_placed_lines(path, parse)?.map(|line| line.map(|(_, content)| content)))
}

/// Each with the offset at which it starts.
pub(super) fn read_placed_lines<T>(
    path: PathBuf,
    parse: fn(&str) -> Result<T, FormatError>,
) -> Result<impl Iterator<Item = Result<(u64, T), Error>>, Error> {
    let file = File::open(&path).map_err(|error| Error::store("read", &path, error))?;
    let mut reader = BufReader::with_capacity(1 << 16, file);
    let mut line = Vec::new();
    let mut end = 0;
    let mut number = 0;
    Ok(std::iter::from_fn(move || {
        line.clear();
        let start = end;
        let read = reader.read_until(b'\n', &mut line);
        end += line.len() as u64;
        number += 1;
        let content = match read {
            Ok(0) => return None,
            // A run that is going on, or was cut off, may end in a part of a line.
            Ok(_)
                if !line.ends_with(b"\n")
                    && serde_json::from_slice::<IgnoredAny>(&line).is_err() =>
            {
                return None;
            }
            Ok(_) => str::from_utf8(&line)
                .map_err(FormatError::from)
                .and_then(parse)
                .map(|content| (start, content)),
            Err(error) => Err(error.into()),
        };
        Some(
            content.map_err(|cause| Error::store("read", &path, format!("line {number}: {cause}"))),
        )
    }))
}

/// The id of a trace or a result, which comes first in a line that the rig wrote.
pub(super) fn parse_id(line: &str) -> Result<String, FormatError> {
    let Some(rest) = line.strip_prefix(r#"{"format":1,"id":"#) else {
        #[derive(Deserialize)]
        struct Named {
            id: String,
        }
        return parse(line).map(|Named { id }| id);
    };
    String::deserialize(&mut serde_json::Deserializer::from_str(rest)).map_err(FormatError::from)
}

pub(super) fn read_line_at<T: DeserializeOwned>(path: &Path, offset: u64) -> Result<T, Error> {
    let mut line = String::with_capacity(1 << 16);
    let read = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(offset))?;
        BufReader::new(file).read_line(&mut line)
    });
    read.map_err(FormatError::from)
        .and_then(|_| parse(&line))
        .map_err(|cause| Error::store("read", path, cause))
}

pub(super) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, FormatError> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    // As the rig writes a line, which then needs no second pass.
    if text.starts_with(r#"{"format":1,"#) {
        return stored_json::parse(text).map_err(FormatError::from);
    }
    match serde_json::from_str(text).map_err(FormatError::from)? {
        Version { format: FORMAT } => stored_json::parse(text).map_err(FormatError::from),
        Version { format } => Err(FormatError::Version(format)),
    }
}

pub(super) const ADAPTIVE: &str = "adaptive";

/// The folders that hold a run's trials: its own, and that of its attackers if it has any.
pub(super) fn trial_folders(folder: &Path) -> impl Iterator<Item = PathBuf> {
    [folder.to_owned()]
        .into_iter()
        .chain(Some(folder.join(ADAPTIVE)).filter(|adaptive| adaptive.is_dir()))
}

pub(super) fn no_trace(path: &Path, id: &str) -> Error {
    Error::store("read", path, format!("it has no trace of `{id}`"))
}
