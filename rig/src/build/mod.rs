//! Turns a script into a component, with the tools that its language's users install.

mod javascript;
mod python;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::replace::replace;
use crate::scratch::Scratch;
use crate::{Error, ErrorKind};

const WIT: &str = include_str!("../../assets/agent.wit");

/// Builds a JavaScript, TypeScript or Python agent. If it fails, `out` is left as it was.
///
/// The build tools run with no sandbox, and Python's runs the script's imports.
pub fn build(agent: impl AsRef<Path>, out: impl AsRef<Path>) -> Result<(), Error> {
    let (named, out) = (agent.as_ref(), out.as_ref());
    let wrong = |message: String| Error::new(ErrorKind::Argument, message);
    let make = match named.extension().and_then(|extension| extension.to_str()) {
        Some("js" | "mjs" | "cjs" | "ts" | "mts") => javascript::make,
        Some("py") => python::make,
        _ => {
            let help = "name a .js, .ts or .py file; any other program runs as a `command`";
            return Err(
                wrong(format!("{} is not a script that can be built", named.display())).help(help)
            );
        }
    };
    let script = named
        .canonicalize()
        .map_err(|error| wrong(format!("cannot read {}: {error}", named.display())))?;
    if out.extension().is_none_or(|extension| extension != "wasm") {
        return Err(wrong(format!("{} is not the name of a .wasm file", out.display())));
    }
    let folder =
        Scratch::new().map_err(|error| Error::store("create", &std::env::temp_dir(), error))?;
    let workshop = Workshop { script, folder };
    workshop.write("agent.wit", WIT)?;
    make(&workshop)?;
    let built = workshop.folder.path().join("agent.wasm");
    let copied =
        replace(out, |file| std::io::copy(&mut std::fs::File::open(built)?, file).map(drop));
    copied.map_err(|error| Error::store("write", out, error))
}

/// One build, which leaves `agent.wasm` in its temporary folder.
struct Workshop {
    script: PathBuf,
    folder: Scratch,
}

impl Workshop {
    fn write(&self, name: &str, text: &str) -> Result<(), Error> {
        let path = self.folder.path().join(name);
        std::fs::write(&path, text).map_err(|error| Error::store("write", &path, error))
    }

    /// From `bin` in the script's folder or one above it, or else from the `PATH`.
    fn tool(&self, name: &str, bin: &str, install: &str) -> Result<Command, Error> {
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

fn run(command: &mut Command, help: &str) -> Result<(), Error> {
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
