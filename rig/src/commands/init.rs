//! `rig init`: a suite to start from.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use rig_core::error::Error;

const STARTER: &str = include_str!("../../assets/starter.yaml");

/// Writes a working `suite.yaml` into `folder` and returns its path. It never overwrites one.
pub fn init(folder: impl AsRef<Path>) -> Result<PathBuf, Error> {
    let folder = folder.as_ref();
    fs::create_dir_all(folder).map_err(|error| Error::store("create", folder, error))?;
    let path = folder.join("suite.yaml");
    let written = File::create_new(&path).and_then(|mut file| file.write_all(STARTER.as_bytes()));
    written.map_err(|error| {
        Error::store("create", &path, error).help("name a folder that has no suite.yaml")
    })?;
    Ok(path)
}
