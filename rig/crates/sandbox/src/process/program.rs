//! A `command` that is ready for trials, in the sandbox that was asked for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rig_core::error::Error;

use super::bubblewrap::Bubblewrap;
use super::executable::Executable;
use super::inventory::Inventory;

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

pub struct Program {
    pub(super) executable: Executable,
    pub(super) sandbox: Option<Bubblewrap>,
    /// What it could read when the run started.
    pub(super) inventory: Option<Arc<Inventory>>,
}

impl Program {
    /// Fails if the sandbox that is asked for cannot start on this machine.
    pub fn new(executable: Executable, sandbox: &ProgramSandbox) -> Result<Self, Error> {
        let rig = match sandbox {
            ProgramSandbox::Bubblewrap => Some(Path::new("rig")),
            ProgramSandbox::BubblewrapWith(rig) => Some(rig.as_path()),
            ProgramSandbox::None => None,
        };
        let sandbox = rig.map(|rig| Bubblewrap::new(rig, &executable.folder)).transpose()?;
        Ok(Self { executable, sandbox, inventory: None })
    }

    /// Its trials end in an error once one of these files has changed.
    pub fn held_to(self, inventory: Option<Arc<Inventory>>) -> Self {
        Self { inventory, ..self }
    }
}
