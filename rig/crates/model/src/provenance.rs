//! Notes where a run's replies came from, so that a resumed run takes none from anywhere else.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use rig_core::error::Error;
use serde::{Deserialize, Serialize};

use crate::error::ModelError;

pub struct Provenance {
    path: PathBuf,
    /// From before the run was resumed.
    earlier: HashSet<Note>,
    /// By the model that was asked, the names in those earlier replies.
    earlier_names: Vec<(String, String)>,
    written: Mutex<HashSet<Note>>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Note {
    /// The name that a server gave its model in a reply.
    Model { asked: String, answered: String },
}

#[derive(Serialize)]
struct Line<'n> {
    format: u32,
    #[serde(flatten)]
    note: &'n Note,
}

impl Provenance {
    pub fn open(path: PathBuf) -> Result<Self, Error> {
        let text = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|error| Error::store("read", &path, error))?,
        };
        // A torn line is only a reply to ask for again.
        let lines = text.split(|byte| *byte == b'\n');
        let earlier: HashSet<_> =
            lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        let names =
            earlier.iter().map(|Note::Model { asked, answered }| (asked.clone(), answered.clone()));
        let provenance =
            Self { earlier_names: names.collect(), path, earlier, written: Mutex::default() };
        if text.last().is_some_and(|last| *last != b'\n') {
            provenance
                .append(b"\n")
                .map_err(|error| Error::store("write", &provenance.path, error))?;
        }
        Ok(provenance)
    }

    /// Fails if the server has another model behind the same address than when the run began.
    pub(super) fn require_same_model(&self, asked: &str, answered: &str) -> Result<(), ModelError> {
        let mut names = self.earlier_names.iter().filter(|(model, _)| model == asked);
        if let Some((_, then)) = names.clone().min()
            && !names.any(|(_, name)| name == answered)
        {
            return Err(ModelError::ModelChanged { then: then.clone(), now: answered.into() });
        }
        self.note(Note::Model { asked: asked.into(), answered: answered.into() });
        Ok(())
    }

    fn note(&self, note: Note) {
        let mut written = self.written.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.earlier.contains(&note) && !written.contains(&note) {
            let line = serde_json::json!(Line { format: 1, note: &note }).to_string() + "\n";
            // On a full disk the trial's own lines fail too, and that is reported.
            if self.append(line.as_bytes()).is_ok() {
                written.insert(note);
            }
        }
    }

    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        File::options().append(true).create(true).open(&self.path)?.write_all(bytes)
    }
}
