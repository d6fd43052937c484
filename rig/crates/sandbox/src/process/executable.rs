//! A `command`, found on this machine, with the files that it may read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rig_core::agent::AgentConfig;
use rig_core::config::{ConfigError, Under, each};

use super::view;

#[derive(Clone)]
pub struct Executable {
    pub(super) path: PathBuf,
    pub(super) arguments: Vec<String>,
    /// The suite's folder, which it starts in.
    pub(super) folder: PathBuf,
    /// What else the suite lets it read.
    pub(super) read: Vec<PathBuf>,
    /// The suite's files that it must not read.
    pub(super) check_files: BTreeSet<PathBuf>,
}

impl Executable {
    /// Runs none of the suite's own code.
    pub fn find(
        config: &AgentConfig,
        folder: &Path,
        check_files: &[PathBuf],
    ) -> Result<Self, ConfigError> {
        let real = |path: PathBuf| {
            path.canonicalize().map_err(|error| ConfigError::unreadable(&path, error))
        };
        let folder = real(folder.join("."))?;
        let (name, arguments) = config
            .command
            .as_deref()
            .and_then(<[_]>::split_first)
            .expect("the agent was validated");
        let mut read = Vec::new();
        each(config.read.as_deref().unwrap_or_default(), |path| {
            read.extend([real(folder.join(path))?, view::tidy(&folder.join(path))]);
            Ok(())
        })
        .under("read")?;
        let path = view::locate(name, &folder).under("command")?;
        let check_files = check_files.iter().filter_map(|file| file.canonicalize().ok()).collect();
        Ok(Self { path, arguments: arguments.into(), folder, read, check_files })
    }

    /// The files that its command names, and those that its program leads to.
    pub(super) fn named_files(&self) -> impl Iterator<Item = PathBuf> {
        let named = self.arguments.iter().map(|argument| view::tidy(&self.folder.join(argument)));
        named.chain(view::hops(&self.path, &self.folder)).filter(|path| path.is_file())
    }
}
