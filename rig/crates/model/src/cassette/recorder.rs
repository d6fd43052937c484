//! Writes a cassette's file as replies arrive, and keeps other runs from it meanwhile.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rig_core::error::Error;
use rig_core::files::{DRAFT, folder_of, replace};

use super::file::Written;
use super::tape::{Exchange, Tape};

pub(super) struct Recorder {
    path: PathBuf,
    file: File,
    written: Written,
    failure: Option<io::Error>,
}

impl Recorder {
    /// Writes the whole tape, so that each new reply can be appended.
    pub fn start(tape: &Tape, path: &Path) -> Result<Self, Error> {
        let mut written = Written::default();
        let saved = replace(path, |file| {
            let mut file = BufWriter::new(file);
            written = Written::whole(tape, &mut file)?;
            file.flush()
        });
        let file = saved.and_then(|()| File::options().append(true).open(path));
        let file = file.map_err(|error| unwritable(path, &error))?;
        Ok(Self { path: path.into(), file, written, failure: None })
    }

    pub fn append(&mut self, exchange: &Exchange, tape: &Tape) {
        if self.failure.is_none() {
            self.failure = self.written.add(exchange, tape, &mut self.file).err();
        }
    }

    pub fn require_written(&self) -> Result<(), Error> {
        self.failure.as_ref().map_or(Ok(()), |error| Err(unwritable(&self.path, error)))
    }
}

fn unwritable(path: &Path, error: &io::Error) -> Error {
    let error_of_store =
        Error::store("write", path, io::Error::new(error.kind(), error.to_string()));
    if error.kind() == io::ErrorKind::PermissionDenied {
        return error_of_store;
    }
    error_of_store
        .help("make room, and add `--resume` to the same command; no reply is paid for twice")
}

/// A lock on a file beside the cassette, since the cassette itself is replaced at each rewrite.
pub(super) struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    pub fn take(cassette: &Path) -> Result<Self, Error> {
        let name = cassette.file_name().unwrap_or_default().display();
        let path = cassette.with_file_name(format!("{DRAFT}{name}.lock"));
        loop {
            let file = fs::create_dir_all(folder_of(cassette))
                .and_then(|()| File::options().create(true).append(true).open(&path))
                .map_err(|error| Error::store("write", cassette, error))?;
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                let error =
                    Error::store("record into", cassette, "another run is recording into it");
                return Err(error.help("wait for that run, or record into another file"));
            }
            // Its last holder may have deleted it since it was opened.
            if file.metadata().is_ok_and(|held| held.nlink() == 0) {
                continue;
            }
            return Ok(Self { path, _file: file });
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}
