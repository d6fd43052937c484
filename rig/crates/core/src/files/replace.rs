//! Writes a file so that a reader finds the old content or the new, and never a part.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use super::paths::folder_of;
use crate::error::Error;

pub const DRAFT: &str = ".rig-draft-";

pub fn replace(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    // Renaming over a link or a device, such as /dev/stdout, would replace the thing itself.
    if path.symlink_metadata().is_ok_and(|existing| !existing.is_file()) {
        return write(&mut File::create(path)?);
    }
    let folder = folder_of(path);
    fs::create_dir_all(folder)?;
    let mut draft = draft_in(folder)?;
    write(draft.as_file_mut())?;
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}

pub fn replace_text(path: &Path, text: &str) -> Result<(), Error> {
    replace(path, |file| file.write_all(text.as_bytes()))
        .map_err(|error| Error::store("write", path, error))
}

/// A temporary file with a new file's usual permissions, not those of a private one.
pub fn draft_in(folder: &Path) -> io::Result<tempfile::NamedTempFile> {
    tempfile::Builder::new().prefix(DRAFT).make_in(folder, |path| File::create_new(path))
}

pub fn is_draft(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(DRAFT.as_bytes())
}
