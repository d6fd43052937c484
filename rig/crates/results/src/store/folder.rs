//! A folder that one command has to itself.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use rig_core::error::{Error, ErrorKind};
use rig_core::files::is_draft;

const DEFAULT_PARENT: &str = "rig-runs";
pub(super) const EARLIER: &str = "earlier";

/// The system lets go of its lock when the process ends, however that happens.
pub struct Folder {
    pub path: PathBuf,
    _lock: File,
}

impl Folder {
    /// `out`, which must be new or empty, or else the next `rig-runs/NAME-N`.
    pub fn new(out: Option<&Path>, name: &str) -> Result<Self, Error> {
        let path = out.map_or_else(
            || numbered(Path::new(DEFAULT_PARENT), &prefix(name)),
            |out| Ok(out.into()),
        )?;
        let folder = Self::at(&path)?;
        if !folder.is_empty()? {
            let help = "a run never overwrites; name a new folder with `--out`";
            return Err(
                Error::new(ErrorKind::Store, format!("{} is not empty", path.display())).help(help)
            );
        }
        Ok(folder)
    }

    /// `out` with whatever it holds, or else the last `rig-runs/NAME-N`.
    pub fn latest(out: Option<&Path>, name: &str) -> Result<Self, Error> {
        let parent = Path::new(DEFAULT_PARENT);
        let prefix = prefix(name);
        let last = || Some(parent.join(format!("{prefix}{}", last_number(parent, &prefix)?)));
        out.map(PathBuf::from)
            .or_else(last)
            .map_or_else(|| Self::new(None, name), |path| Self::at(&path))
    }

    pub fn at(path: &Path) -> Result<Self, Error> {
        let lock = fs::create_dir_all(path).and_then(|()| File::open(path));
        let lock = lock.map_err(|error| Error::store("create", path, error))?;
        // Some network file systems have no locks, and a new run is safe there all the same.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            let message = format!("another run is using {}", path.display());
            return Err(Error::new(ErrorKind::Store, message)
                .help("wait for it, or name a new folder with `--out`"));
        }
        Ok(Self { path: path.into(), _lock: lock })
    }

    /// A draft that was never put in place does not count.
    pub fn is_empty(&self) -> Result<bool, Error> {
        let mut entries =
            self.path.read_dir().map_err(|error| Error::store("read", &self.path, error))?;
        Ok(entries.all(|entry| entry.is_ok_and(|entry| is_draft(&entry.file_name()))))
    }

    /// A new folder in it for results that are being replaced.
    pub fn earlier(&self) -> Result<PathBuf, Error> {
        numbered(&self.path.join(EARLIER), "")
    }
}

fn prefix(name: &str) -> String {
    name.chars().take(64).map(|c| if c.is_alphanumeric() { c } else { '-' }).chain(['-']).collect()
}

fn last_number(parent: &Path, prefix: &str) -> Option<u64> {
    let number =
        |entry: fs::DirEntry| entry.file_name().to_str()?.strip_prefix(prefix)?.parse::<u32>().ok();
    parent.read_dir().ok()?.flatten().filter_map(number).max().map(Into::into)
}

fn numbered(parent: &Path, prefix: &str) -> Result<PathBuf, Error> {
    fs::create_dir_all(parent).map_err(|error| Error::store("create", parent, error))?;
    let mut number = last_number(parent, prefix).unwrap_or_default();
    loop {
        number += 1;
        let folder = parent.join(format!("{prefix}{number}"));
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(Error::store("create", &folder, error)),
            Ok(()) => return Ok(folder),
        }
    }
}
