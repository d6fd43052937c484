//! Where Python and Node keep installed packages.

use std::path::{Path, PathBuf};

use crate::process::outputs::is_cache;

pub(super) fn is_folder_of_packages(path: &Path) -> bool {
    ["site-packages", "dist-packages", "node_modules"].iter().any(|name| path.ends_with(name))
}

/// Those of an interpreter's installation, such as `/usr` or a virtual environment.
pub(super) fn folders_of(root: &Path) -> Vec<PathBuf> {
    let mut folders = vec![root.to_owned()];
    for libraries in [root.join("lib"), root.join("local/lib")] {
        folders.push(libraries.join("node_modules"));
        let is_python = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"py"))
        };
        for python in each_in(&libraries).into_iter().filter(is_python) {
            folders.extend([python.join("site-packages"), python.join("dist-packages")]);
        }
    }
    folders.retain(|folder| is_folder_of_packages(folder));
    folders.into_iter().filter_map(|folder| folder.canonicalize().ok()).collect()
}

pub(super) fn each_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| !is_cache(&entry.file_name())).map(|entry| entry.path()).collect()
}
