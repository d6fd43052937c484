//! What a sandboxed program is shown of the suite's folder and of `agent.read`.
//!
//! Hidden are dotfiles, what git ignores, key files, sockets and pipes, the suite's checks and the
//! rig's results. Shown all the same are the program's own files and packages, and what `read` names.

use std::collections::BTreeSet;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::executable::Executable;
use super::private::{holds_keys, is_dotted, is_for_keys, is_source};
use super::{outputs, view};

/// Scripts hold checks, and an editor's backup may be of any hidden file.
const UNSHOWN_ENDINGS: [&str; 4] = [".rhai", ".bak", ".orig", "~"];

#[derive(Default)]
pub(super) struct Shown {
    /// Files, and folders with all that is in them.
    whole: BTreeSet<PathBuf>,
    /// Folders whose entries are decided one by one.
    folders: BTreeSet<PathBuf>,
}

/// What is hidden in a folder, beside the checks and the rig's results.
#[derive(Clone, Copy, PartialEq)]
enum Hiding {
    Everything,
    /// Dotfiles and keys, in a folder that git may ignore as a whole, such as `dist`.
    Keys,
    Nothing,
}

impl Shown {
    pub fn of(program: &Executable) -> Self {
        let mut shown = Self::default();
        let folder = &program.folder;
        shown.walk(folder, Hiding::Everything, program);
        for path in program.read.iter().filter(|path| path.is_dir()) {
            let shows_some = || {
                path.read_dir()
                    .into_iter()
                    .flatten()
                    .flatten()
                    .any(|inner| shown.has(&inner.path()))
            };
            let hiding = if is_dotted(path) || is_for_keys(path) {
                Hiding::Nothing
            } else if path.starts_with(folder) && !shows_some() {
                Hiding::Keys
            } else {
                Hiding::Everything
            };
            shown.walk(path, hiding, program);
        }
        let roots = Vec::from_iter(program.read.iter().chain([folder]));
        let is_inside =
            |path: &PathBuf| roots.iter().any(|root| path.starts_with(root) && path != *root);
        for file in program.named_files().filter(is_inside) {
            // Built code needs the rest of its build. A file of settings needs nothing beside it.
            let unshown = file.ancestors().skip(1).take_while(|above| !shown.has(above));
            let build = if is_source(&file) {
                unshown.last()
            } else {
                unshown.take(1).find(|_| file == program.path)
            };
            if let Some(build) = build {
                shown.walk(build, Hiding::Keys, program);
            }
            shown.whole.insert(file);
        }
        let needed = view::needed_by(&program.path, folder).into_iter().filter(is_inside);
        shown.whole.extend(needed.filter(|path| !folder.starts_with(path)));
        shown.hide_settings_of_environments();
        shown.whole.extend(program.read.iter().filter(|path| !path.is_dir()).cloned());

        let all = shown.whole.iter().chain(&shown.folders);
        let above =
            all.flat_map(|path| path.ancestors().skip(1).map(PathBuf::from).take_while(is_inside));
        let above: BTreeSet<_> = above.collect();
        shown.folders.extend(above);
        shown
    }

    pub fn has(&self, path: &Path) -> bool {
        self.folders.contains(path) || self.has_whole(path)
    }

    pub fn has_whole(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.whole.contains(above))
    }

    /// A virtual environment may have a `.env` of its own.
    fn hide_settings_of_environments(&mut self) {
        let has_settings =
            |path: &PathBuf| path.join("pyvenv.cfg").exists() && path.join(".env").exists();
        for environment in Vec::from_iter(self.whole.extract_if(.., has_settings)) {
            let entries =
                environment.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            self.whole.extend(entries.filter(|path| !is_dotted(path)));
            self.folders.insert(environment);
        }
    }

    fn walk(&mut self, root: &Path, hiding: Hiding, program: &Executable) {
        let is_in_a_repository = root.ancestors().any(|above| above.join(".git").exists());
        let follows_git = hiding == Hiding::Everything;
        let checks = program.check_files.clone();
        let walk = WalkBuilder::new(root)
            .standard_filters(false)
            .git_ignore(follows_git)
            .git_exclude(follows_git)
            .git_global(follows_git && is_in_a_repository)
            .parents(is_in_a_repository)
            .require_git(is_in_a_repository)
            .filter_entry(move |entry| {
                let path = entry.path();
                let is_among_keys =
                    entry.depth() > 1 && path.parent().is_some_and(is_for_keys) && !is_source(path);
                let is_private = hiding != Hiding::Nothing
                    && (is_dotted(path) || holds_keys(path) || is_among_keys);
                !is_private
                    && !is_of_packages(path)
                    && !is_never_shown(entry)
                    && !checks.contains(path)
            })
            .build();
        let mut behind_private_links = Vec::new();
        for entry in walk.flatten() {
            if entry.depth() > 0 && !entry.file_type().is_some_and(|kind| kind.is_dir()) {
                self.whole.insert(entry.into_path());
                continue;
            }
            for inner in
                entry.path().read_dir().into_iter().flatten().flatten().map(|inner| inner.path())
            {
                if is_of_packages(&inner) {
                    self.whole.insert(inner);
                } else if hiding != Hiding::Nothing
                    && inner.is_symlink()
                    && (is_dotted(&inner) || holds_keys(&inner))
                {
                    behind_private_links.extend(inner.canonicalize());
                }
            }
            self.folders.insert(entry.into_path());
        }
        let is_behind = |path: &PathBuf| {
            behind_private_links
                .iter()
                .any(|target| path.starts_with(target) && !root.starts_with(target))
        };
        self.whole.retain(|path| !is_behind(path) || is_of_packages(path));
        self.folders.retain(|path| !is_behind(path));
        // Compiled Python holds all that its source does.
        let has_hidden_source = |cache: &Path| {
            let mut beside = cache.with_file_name("").read_dir().into_iter().flatten().flatten();
            beside.any(|entry| is_source(&entry.path()) && !self.whole.contains(&entry.path()))
        };
        let caches = self
            .whole
            .iter()
            .filter(|path| path.ends_with("__pycache__") && has_hidden_source(path));
        for cache in Vec::from_iter(caches.cloned()) {
            self.whole.remove(&cache);
        }
    }
}

/// Git ignores these, and a program needs them to start.
fn is_of_packages(path: &Path) -> bool {
    ["node_modules", "site-packages", "__pycache__"].iter().any(|name| path.ends_with(name))
        || path.join("pyvenv.cfg").exists()
            && path.join("bin").is_dir()
            && !path.join(".git").exists()
}

/// A read-only mount leaves a socket or a pipe usable.
fn is_never_shown(entry: &ignore::DirEntry) -> bool {
    let path = entry.path();
    match entry.file_type() {
        Some(kind) if kind.is_dir() => outputs::is_output_folder(path),
        Some(kind) if kind.is_socket() || kind.is_fifo() => true,
        _ => {
            UNSHOWN_ENDINGS
                .iter()
                .any(|end| path.as_os_str().as_encoded_bytes().ends_with(end.as_bytes()))
                || outputs::is_output_file(path)
        }
    }
}
