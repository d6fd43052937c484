//! The digest of a file or a folder. That of a large one is cached, by its files' sizes and times.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rig_core::files::replace_text;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::cache::cache_folder;
use crate::process::outputs::is_cache;

/// Less is hashed sooner than a cache is read.
const MIN_CACHED_BYTES: u64 = 256 << 10;
/// File times are coarse, so a file this new could change again under the same ones.
const SETTLING: Duration = Duration::from_secs(2);

pub(super) struct Content {
    path: PathBuf,
    /// `None` if its times cannot be relied on yet.
    stamp: Option<String>,
    digest: String,
}

/// The files at or below a path, and what the file system says of them.
struct Listing {
    files: Vec<PathBuf>,
    bytes: u64,
    stamp: Option<String>,
}

impl Content {
    pub fn of(path: PathBuf) -> Self {
        let Listing { files, bytes, stamp } = Listing::of(&path);
        let key = stamp.as_ref().filter(|_| bytes >= MIN_CACHED_BYTES);
        let entry = key.and_then(|key| Some(cache_folder()?.join("digests").join(key)));
        let cached = entry.as_ref().and_then(|entry| fs::read_to_string(entry).ok());
        let digest = cached.unwrap_or_else(|| {
            let digest = hash(&path, &files);
            // With no cache, it is only hashed again.
            _ = entry.map(|entry| replace_text(&entry, &digest));
            digest
        });
        Self { path, stamp, digest }
    }

    pub fn digest(&self) -> &str {
        &self.digest
    }

    pub fn has_changed(&self) -> bool {
        let is_untouched = self.stamp.is_some() && Listing::of(&self.path).stamp == self.stamp;
        !is_untouched && Self::of(self.path.clone()).digest != self.digest
    }
}

impl Listing {
    fn of(root: &Path) -> Self {
        let entries = WalkDir::new(root).follow_root_links(false).sort_by_file_name().into_iter();
        let entries = entries.filter_entry(|entry| !is_cache(entry.file_name())).flatten();
        let files: Vec<_> = entries
            .filter(|entry| !entry.file_type().is_dir())
            .map(|entry| entry.into_path())
            .collect();
        let mut stamp = Sha256::new();
        let mut bytes = 0;
        let mut last_change = 0;
        for file in &files {
            stamp.update(file.as_os_str().as_bytes());
            let Ok(about) = file.metadata() else { continue };
            bytes += about.len();
            last_change = last_change.max(about.ctime());
            let marks = [about.mtime(), about.mtime_nsec(), about.ctime(), about.ctime_nsec()];
            stamp.update(marks.map(i64::to_le_bytes).as_flattened());
            stamp.update([about.len(), about.ino()].map(u64::to_le_bytes).as_flattened());
        }
        let settled_at = UNIX_EPOCH + Duration::from_secs(last_change.unsigned_abs()) + SETTLING;
        let stamp = (settled_at < SystemTime::now()).then(|| hex::encode(&stamp.finalize()[..16]));
        Self { files, bytes, stamp }
    }
}

fn hash(root: &Path, files: &[PathBuf]) -> String {
    let mut whole = Sha256::new();
    for file in files {
        let mut own = Sha256::new();
        // Reading a pipe or a device might never end. What cannot be read counts as empty.
        if file.is_file() {
            _ = File::open(file).and_then(|mut file| io::copy(&mut file, &mut own));
        } else if let Ok(target) = file.read_link() {
            own.update(target.as_os_str().as_bytes());
        }
        whole.update(file.strip_prefix(root).unwrap_or(file).as_os_str().as_bytes());
        whole.update(own.finalize());
    }
    hex::encode(&whole.finalize()[..8])
}
