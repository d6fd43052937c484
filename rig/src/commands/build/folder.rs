//! The temporary folder in which a component is built, and running a tool in it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rig_core::error::{Error, ErrorKind};
use rig_core::files::Scratch;

pub(super) const WIT: &str = include_str!("../../../assets/agent.wit");

/// One build, which leaves `agent.wasm` in its temporary folder.
pub(super) struct BuildFolder {
    pub(crate) script: PathBuf,
    pub(crate) folder: Scratch,
}

impl BuildFolder {
    pub(crate) fn write(&self, name: &str, text: &str) -> Result<(), Error> {
        let path = self.folder.path().join(name);
        std::fs::write(&path, text).map_err(|error| Error::store("write", &path, error))
    }

    /// From `bin` in the script's folder or one above it, or else from the `PATH`.
    pub(crate) fn tool(&self, name: &str, bin: &str, install: &str) -> Result<Command, Error> {
        let near = self.script.ancestors().map(|above| above.join(bin).join(name));
        let found = near.chain([name.into()]).find_map(|path| which::which(path).ok());
        let found = found.and_then(|path| std::path::absolute(path).ok());
        let missing = || {
            Error::new(ErrorKind::Setup, format!("cannot find `{name}`"))
                .help(format!("in the agent's project, run `{install}`"))
        };
        let mut command = Command::new(found.ok_or_else(missing)?);
        command.current_dir(self.folder.path()).stdin(Stdio::null()).env("NO_COLOR", "1");
        Ok(command)
    }
}

pub(super) fn run(command: &mut Command, help: &str) -> Result<(), Error> {
    let name =
        Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    let output = command
        .output()
        .map_err(|error| Error::new(ErrorKind::Setup, format!("cannot run `{name}`: {error}")))?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    Err(Error::new(
        ErrorKind::Argument,
        format!("`{name}` could not build the agent:\n{}", said.trim()),
    )
    .help(help))
}
