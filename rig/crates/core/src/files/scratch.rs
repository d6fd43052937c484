//! Temporary folders that do not outlive a rig that was killed: the next rig deletes them.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use tempfile::TempDir;

const PREFIX: &str = "rig-scratch-";
/// Made once the lock is held, so a folder that has it and no lock is abandoned.
const FILES: &str = "files";
/// One with neither was killed while it was made.
const LONGEST_MAKING: Duration = Duration::from_secs(60);

/// An empty folder, which is deleted when this is dropped.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    _folder: TempDir,
    /// The system lets go of it when the process ends, however that happens.
    _lock: File,
}

impl Scratch {
    /// Makes one in the system's temporary folder.
    pub fn new() -> io::Result<Self> {
        sweep();
        let folder = TempDir::with_prefix(PREFIX)?;
        let lock = File::open(folder.path())?;
        // Where there are no locks, no rig can take this one's either.
        _ = lock.lock();
        let path = folder.path().join(FILES);
        fs::create_dir(&path)?;
        Ok(Self { path, _folder: folder, _lock: lock })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// Deletes what killed rigs have left, once in each process.
pub fn sweep() {
    static SWEPT: Once = Once::new();
    SWEPT.call_once(|| {
        for entry in std::env::temp_dir().read_dir().into_iter().flatten().flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
                && is_abandoned(&entry).unwrap_or(false)
            {
                _ = fs::remove_dir_all(entry.path());
            }
        }
    });
}

fn is_abandoned(entry: &fs::DirEntry) -> io::Result<bool> {
    let about = entry.metadata()?;
    let is_made = entry.path().join(FILES).exists()
        || about.modified()?.elapsed().is_ok_and(|age| age > LONGEST_MAKING);
    let is_ours = about.is_dir() && about.uid() == rustix::process::geteuid().as_raw();
    Ok(is_ours && is_made && File::open(entry.path())?.try_lock().is_ok())
}
