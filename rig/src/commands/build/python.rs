//! componentize-py puts the script, all that it imports and the interpreter into one component.

use rig_core::error::Error;

use super::folder::{BuildFolder, run};

const WRAPPER: [(&str, &str); 2] = [
    ("rig_entry.py", include_str!("../../../assets/python/rig_entry.py")),
    ("rig_guest.py", include_str!("../../../assets/python/rig_guest.py")),
];
const HELP: &str = "the script must define `run(task)`, and import only pure Python; any other agent can run as a `command`";

pub(super) fn make(build_folder: &BuildFolder) -> Result<(), Error> {
    let mut tool =
        build_folder.tool("componentize-py", ".venv/bin", "pip install componentize-py")?;
    for (name, text) in WRAPPER.iter() {
        build_folder.write(name, text)?;
    }
    // Under a name of ours, since the script's own may not be one that can be imported.
    let copy = build_folder.folder.path().join("rig_agent.py");
    std::fs::copy(&build_folder.script, copy)
        .map_err(|error| Error::store("read", &build_folder.script, error))?;

    // The packages are those beside the tool, whether or not its environment is active.
    let environment =
        std::path::Path::new(tool.get_program()).ancestors().nth(2).map(ToOwned::to_owned);
    tool.envs(
        environment
            .filter(|root| root.join("pyvenv.cfg").exists())
            .map(|root| ("VIRTUAL_ENV", root)),
    );
    tool.args([
        "--wit-path",
        "agent.wit",
        "--world",
        "agent",
        "componentize",
        "rig_entry",
        "--output",
        "agent.wasm",
    ]);
    run(tool.args(["--python-path", ".", "--python-path"]).args(build_folder.script.parent()), HELP)
}
