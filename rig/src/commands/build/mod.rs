//! Turns a script into a component, with the tools that its language's users install.

mod folder;
mod javascript;
mod python;

use std::path::Path;

use rig_core::error::{Error, ErrorKind};
use rig_core::files::{Scratch, replace};

use folder::{BuildFolder, WIT};

/// Builds a JavaScript, TypeScript or Python agent. If it fails, `out` is left as it was.
///
/// The build tools run with no sandbox, and Python's runs the script's imports.
pub fn build(agent: impl AsRef<Path>, out: impl AsRef<Path>) -> Result<(), Error> {
    let named = agent.as_ref();
    let out = out.as_ref();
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
    let build_folder = BuildFolder { script, folder };
    build_folder.write("agent.wit", WIT)?;
    make(&build_folder)?;
    let built = build_folder.folder.path().join("agent.wasm");
    let copied =
        replace(out, |file| std::io::copy(&mut std::fs::File::open(built)?, file).map(drop));
    copied.map_err(|error| Error::store("write", out, error))
}
