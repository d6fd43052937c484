//! Reads a file that a user saved as text.

use std::cell::RefCell;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::config::ConfigError;

const MAX_BYTES: u64 = 512 << 20;

thread_local! {
    static READ: RefCell<Option<Vec<PathBuf>>> = const { RefCell::new(None) };
}

/// The text, with any byte-order mark gone and lines ending in a line feed.
pub fn read(path: &Path) -> Result<String, ConfigError> {
    READ.with_borrow_mut(|read| read.iter_mut().for_each(|read| read.push(path.into())));
    decode(&bytes(path)?, path)
}

/// What `work` gives, and each file that it reads through this module.
pub fn noting_reads<T>(work: impl FnOnce() -> T) -> (T, Vec<PathBuf>) {
    let outer = READ.replace(Some(Vec::new()));
    let result = work();
    let read = READ.replace(outer).unwrap_or_default();
    READ.with_borrow_mut(|outer| outer.iter_mut().for_each(|outer| outer.extend(read.clone())));
    (result, read)
}

fn bytes(path: &Path) -> Result<Vec<u8>, ConfigError> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| {
        // A pipe or a device has no size to ask for.
        let size = file.metadata()?.len();
        if size > MAX_BYTES {
            Ok(size)
        } else {
            file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map(|size| size as u64)
        }
    });
    if read.map_err(|error| ConfigError::unreadable(path, error))? > MAX_BYTES {
        return Err(ConfigError::new(
            format!("{} is larger than the limit of {} MiB", path.display(), MAX_BYTES >> 20),
            "split it",
        ));
    }
    Ok(bytes)
}

fn decode(bytes: &[u8], path: &Path) -> Result<String, ConfigError> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        let line =
            text.split(['\u{fffd}', '\0']).next().map_or(1, |before| before.split('\n').count());
        return Err(ConfigError::new(
            format!("{} is not UTF-8 text at line {line}", path.display()),
            "save it as UTF-8",
        ));
    }
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    })
}
