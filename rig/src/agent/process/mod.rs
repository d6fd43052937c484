//! Agents that are programs: started afresh for each trial, in a bubblewrap sandbox.

mod advice;
mod bubblewrap;
mod caps;
#[cfg(target_os = "linux")]
mod filter;
mod inventory;
mod launch;
mod mounts;
mod network;
mod obstacle;
mod outputs;
mod private;
mod running;
mod server;
mod shown;
mod variables;
mod view;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(crate) use inventory::Inventory;
pub use launch::launch;
pub(super) use running::Session;

use super::AgentConfig;
use crate::Error;
use crate::fault::{Fault, Under, each};
use bubblewrap::Bubblewrap;

/// What confines an agent that is a `command`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProgramSandbox {
    /// Bubblewrap. Its first process is the `rig` command, which must be on the `PATH`.
    #[default]
    Bubblewrap,
    /// The same, with this `rig` command.
    BubblewrapWith(PathBuf),
    /// Nothing. The program has the user's own access to files and the network.
    None,
}

#[derive(Clone)]
pub(crate) struct Program {
    path: PathBuf,
    arguments: Vec<String>,
    /// The suite's folder, which it starts in.
    folder: PathBuf,
    /// What else the suite lets it read.
    read: Vec<PathBuf>,
    /// The suite's files that it must not read.
    check_files: BTreeSet<PathBuf>,
    sandbox: Option<Bubblewrap>,
}

impl Program {
    /// Runs none of the suite's own code.
    pub fn find(
        config: &AgentConfig,
        folder: &Path,
        check_files: &[PathBuf],
    ) -> Result<Self, Fault> {
        let real =
            |path: PathBuf| path.canonicalize().map_err(|error| Fault::unreadable(&path, &error));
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
        Ok(Self { path, arguments: arguments.into(), folder, read, check_files, sandbox: None })
    }

    /// Fails if the sandbox that is asked for cannot start on this machine.
    pub fn confined_by(self, sandbox: &ProgramSandbox) -> Result<Self, Error> {
        let rig = match sandbox {
            ProgramSandbox::Bubblewrap => Path::new("rig"),
            ProgramSandbox::BubblewrapWith(rig) => rig,
            ProgramSandbox::None => return Ok(self),
        };
        let sandbox = Bubblewrap::new(rig, &self.folder)?;
        Ok(Self { sandbox: Some(sandbox), ..self })
    }

    /// The files that its command names, and those that its program leads to.
    fn named_files(&self) -> impl Iterator<Item = PathBuf> {
        let named = self.arguments.iter().map(|argument| view::tidy(&self.folder.join(argument)));
        named.chain(view::hops(&self.path, &self.folder)).filter(|path| path.is_file())
    }

    pub fn isolation(&self) -> &'static str {
        if self.sandbox.is_some() { "bubblewrap" } else { "none" }
    }
}
