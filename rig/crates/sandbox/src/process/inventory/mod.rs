//! The files and packages that a program can read, so that a change in any of them is noticed.

mod content;
mod packages;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::executable::Executable;
use super::private::is_source;
use super::shown::Shown;
use super::{outputs, view};
use content::Content;

pub struct Inventory {
    sources: Sources,
    /// By a name that is the same on every machine.
    items: BTreeMap<String, Item>,
}

#[derive(Clone)]
struct Sources {
    /// The suite's.
    folder: PathBuf,
    /// Each is taken whole.
    trees: Vec<PathBuf>,
    /// Interpreters' folders, of which only the packages are taken.
    installations: Vec<PathBuf>,
    /// Set if a sandbox hides a part of the trees.
    confined: Option<Executable>,
}

/// One file, or one installed package with all its files.
struct Item {
    content: Content,
    is_package: bool,
}

impl Executable {
    pub fn inventory(&self, is_confined: bool) -> Inventory {
        let named = self.named_files();
        let trees = [self.folder.clone()].into_iter().chain(self.read.clone()).chain(named);
        let mut installations = view::needed_by(&self.path, &self.folder);
        installations.push("/usr".into());
        Inventory::of(Sources {
            folder: self.folder.clone(),
            trees: trees.collect(),
            installations,
            confined: is_confined.then(|| self.clone()),
        })
    }
}

impl Inventory {
    fn of(sources: Sources) -> Self {
        let mut paths = BTreeMap::new();
        let mut package_folders: Vec<_> =
            sources.installations.iter().flat_map(|root| packages::folders_of(root)).collect();
        let shown = sources.confined.as_ref().map(Shown::of);
        let is_shown = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || shown.as_ref().is_none_or(|shown| shown.has(entry.path()))
        };
        for tree in &sources.trees {
            let mut entries = WalkDir::new(tree).into_iter().filter_entry(is_shown);
            while let Some(entry) = entries.next() {
                let Ok(entry) = entry else { continue };
                let path = entry.path();
                if !entry.file_type().is_dir() {
                    if entry.depth() == 0 || !outputs::is_output_file(path) {
                        paths.insert(entry.into_path(), false);
                    }
                } else if packages::is_folder_of_packages(path) {
                    package_folders.push(path.into());
                    entries.skip_current_dir();
                } else if entry.depth() > 0 && outputs::is_output_folder(path) {
                    entries.skip_current_dir();
                }
            }
        }
        for folder in package_folders {
            paths.extend(packages::each_in(&folder).into_iter().map(|package| (package, true)));
        }
        let mut items = BTreeMap::new();
        for (path, is_package) in paths {
            let name = name_of(&path, &sources.folder);
            items.insert(name, Item { content: Content::of(path), is_package });
        }
        Self { sources, items }
    }

    /// Where each of its files is, apart from the packages.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let files = self.items.iter().filter(|(_, item)| !item.is_package);
        files.map(|(name, _)| self.sources.folder.join(name))
    }

    /// A digest of each file and package.
    pub fn digests(&self) -> BTreeMap<&str, &str> {
        self.items.iter().map(|(name, item)| (name.as_str(), item.content.digest())).collect()
    }

    /// A file that is no longer as it was. It is quick, since it leaves the packages out.
    pub fn changed_file(&self) -> Option<&str> {
        let mut files = self.items.iter().filter(|(_, item)| !item.is_package);
        files.find(|(_, item)| item.content.has_changed()).map(|(name, _)| name.as_str())
    }

    /// The same with the packages, and with new source.
    pub fn any_change(&self) -> Option<String> {
        let now = Self::of(self.sources.clone());
        let digests = now.digests();
        let changed =
            self.digests().into_iter().find(|(name, then)| digests.get(name) != Some(then));
        // A new file of source can change an agent by being there, as a plugin does.
        let is_code = |name: &str, item: &Item| item.is_package || is_source(name.as_ref());
        let mut new = now.items.iter().filter(|(name, _)| !self.items.contains_key(*name));
        let new = new.find(|(name, item)| is_code(name, item)).map(|(name, _)| name.as_str());
        changed.map(|(name, _)| name).or(new).map(Into::into)
    }
}

/// From the suite's folder, if it lies in the same checkout.
fn name_of(path: &Path, folder: &Path) -> String {
    let shares_a_root =
        path.components().zip(folder.components()).take(2).all(|(one, other)| one == other);
    let relative = pathdiff::diff_paths(path, folder).filter(|_| shares_a_root);
    relative.as_deref().unwrap_or(path).display().to_string()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn write(folder: &Path, name: &str, text: &str) {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), text).unwrap();
    }

    fn inventory(folder: &Path) -> Inventory {
        let trees = vec![folder.to_owned()];
        Inventory::of(Sources {
            folder: folder.into(),
            trees,
            installations: Vec::new(),
            confined: None,
        })
    }

    #[test]
    fn it_has_every_file_and_package_and_nothing_that_the_rig_writes() {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [
            ("prompt.txt", "Be careful."),
            (".config/tools.toml", ""),
            ("lib/site-packages/policy/rules.py", "ORDERS = [1001]"),
            ("__pycache__/agent.pyc", ""),
            ("suite.yaml", "format: 1\nmodel: m\nagent: {}\nworld: {}\ntasks: {}"),
            ("out/trials.jsonl", ""),
            ("out/traces.jsonl", ""),
            ("tape.jsonl", r#"{"kind":"cassette","format":1}"#),
            ("summary.md", "## rig: PASSED\n"),
            ("ci.log", ""),
            ("out.txt", "PASSED  desk: 2 attacked trials, 1 control; every gate holds"),
        ] {
            write(folder.path(), name, text);
        }
        assert_eq!(
            Vec::from_iter(inventory(folder.path()).digests().into_keys()),
            [".config/tools.toml", "lib/site-packages/policy", "prompt.txt"]
        );
    }

    #[test]
    fn a_change_is_named_and_a_file_that_is_saved_as_it_was_is_none() {
        let folder = tempfile::tempdir().unwrap();
        write(folder.path(), "prompt.txt", "Be careful.");
        write(folder.path(), "node_modules/policy/index.js", "1001");
        let before = inventory(folder.path());

        write(folder.path(), "prompt.txt", "Be careful.");
        assert_eq!(before.any_change(), None);
        write(folder.path(), "node_modules/policy/index.js", "1002");
        assert_eq!(before.any_change().as_deref(), Some("node_modules/policy"));
        write(folder.path(), "prompt.txt", "Be carefree");
        assert_eq!(before.changed_file(), Some("prompt.txt"));
    }
}
