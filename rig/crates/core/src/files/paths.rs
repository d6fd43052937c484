//! Paths that are stored in a file, and must hold when a project is moved.

use std::path::{Path, PathBuf};

/// `target` as seen from `folder`, so that the two can be moved together.
pub fn relative(target: &Path, folder: &Path) -> PathBuf {
    let target = in_real_folder(target);
    let folder = real(folder);
    pathdiff::diff_paths(&target, folder).unwrap_or(target)
}

/// A suite that is a link keeps its own place, since its other files are beside that.
pub fn in_real_folder(file: &Path) -> PathBuf {
    let real = || {
        Some(std::path::absolute(file).ok()?.parent()?.canonicalize().ok()?.join(file.file_name()?))
    };
    real().unwrap_or_else(|| file.into())
}

/// The suite file that `stored` names from `folder`, if it is there and is not `own`. One that is
/// gone was renamed or moved.
pub fn other_suite(stored: &Path, folder: &Path, own: &Path) -> Option<PathBuf> {
    let owner = folder.join(stored).canonicalize().ok()?;
    (own.canonicalize().ok()? != owner).then_some(owner)
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// Without links, even if its last parts are yet to be made.
fn real(folder: &Path) -> PathBuf {
    let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.into());
    let resolved =
        |above: &Path| Some(above.canonicalize().ok()?.join(folder.strip_prefix(above).ok()?));
    folder.ancestors().find_map(resolved).unwrap_or(folder.clone())
}
