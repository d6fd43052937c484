//! The mounts that give a sandbox the files it is to be shown, and no others.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::shown::Shown;

/// Each mount slows every trial's start. A folder with more entries is mounted whole, with a
/// cover that cannot be opened over each hidden one.
const MAX_SEPARATE_ENTRIES: usize = 64;

#[derive(Default)]
pub(super) struct Mounts {
    pub arguments: Vec<OsString>,
    /// What was left out.
    pub hidden: Vec<PathBuf>,
}

impl Mounts {
    pub fn add<const N: usize>(
        &mut self,
        option: &str,
        values: [impl Into<OsString>; N],
    ) -> &mut Self {
        self.arguments.push(option.into());
        self.arguments.extend(values.map(Into::into));
        self
    }

    /// Each with all that is in it.
    pub fn show_whole(&mut self, paths: BTreeSet<PathBuf>) {
        for path in outermost(paths) {
            match path.read_link() {
                // A program may find its libraries from where it really is.
                Ok(target) if path.is_file() => self.add("--symlink", [&target, &path]),
                _ => self.add("--ro-bind", [&path, &path]),
            };
        }
    }

    /// Each folder without what is hidden in it, in the place of anything that is there already.
    pub fn show_parts(&mut self, folders: BTreeSet<PathBuf>, shown: &Shown) {
        for folder in outermost(folders) {
            let mounts = Self::within(&folder, shown).unwrap_or_else(|| Self::whole(&folder));
            self.extend(mounts);
        }
    }

    fn whole(path: &Path) -> Self {
        let mut mounts = Self::default();
        mounts.add("--ro-bind", [path, path]);
        mounts
    }

    fn extend(&mut self, other: Self) {
        self.arguments.extend(other.arguments);
        self.hidden.extend(other.hidden);
    }

    /// `None` if nothing in the folder is hidden, at any depth.
    fn within(folder: &Path, shown: &Shown) -> Option<Self> {
        let entries = folder.read_dir().ok().filter(|_| !shown.has_whole(folder))?;
        let entries = BTreeSet::from_iter(entries.flatten().map(|entry| entry.path()));
        let (visible, hidden): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|path| shown.has(path));
        let inner =
            |path: &PathBuf| (!path.is_symlink()).then(|| Self::within(path, shown)).flatten();
        let inner = Vec::from_iter(visible.iter().map(inner));
        if hidden.is_empty() && inner.iter().all(Option::is_none) {
            return None;
        }
        let mut mounts = Self::default();
        if visible.len() > MAX_SEPARATE_ENTRIES {
            mounts.extend(Self::whole(folder));
            for inner in inner.into_iter().flatten() {
                mounts.extend(inner);
            }
            for path in hidden.iter() {
                mounts.cover(path);
            }
        } else {
            mounts.add("--tmpfs", [folder]);
            for (path, inner) in visible.iter().zip(inner) {
                match path.read_link() {
                    Ok(target) => _ = mounts.add("--symlink", [&target, path]),
                    Err(_) => mounts.extend(inner.unwrap_or_else(|| Self::whole(path))),
                }
            }
            mounts.add("--remount-ro", [folder]);
        }
        mounts.hidden.extend(hidden);
        Some(mounts)
    }

    /// A link needs none, since it leads only to what is shown anyway.
    fn cover(&mut self, path: &Path) {
        match path.symlink_metadata() {
            Ok(about) if about.is_dir() => {
                _ = self.add("--tmpfs", [path]).add("--remount-ro", [path])
            }
            Ok(about) if !about.is_symlink() => {
                _ = self.add("--ro-bind", [Path::new("/dev/null"), path])
            }
            _ => {}
        }
    }
}

/// Without those that are inside another, which sorts before them.
fn outermost(paths: BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(paths);
    paths.dedup_by(|path, above| path.starts_with(above));
    paths
}
