//! esbuild bundles the script with its packages and our wrapper, and jco adds the engine.

use rig_core::error::Error;

use super::folder::{BuildFolder, run};

const WRAPPER: [(&str, &str); 3] = [
    ("entry.js", include_str!("../../../assets/javascript/entry.js")),
    ("node.js", include_str!("../../../assets/javascript/node.js")),
    ("rejections.js", include_str!("../../../assets/javascript/rejections.js")),
];
const BUNDLE: [&str; 4] = ["--bundle", "--format=esm", "--platform=browser", "--log-level=error"];
const INSTALL: &str = "npm install --save-dev esbuild @bytecodealliance/jco";
const HELP: &str = "a component has the web's APIs and none of Node's modules; an agent that needs them can run as a `command`";

pub(super) fn make(build_folder: &BuildFolder) -> Result<(), Error> {
    let tool = |name| build_folder.tool(name, "node_modules/.bin", INSTALL);
    let mut bundle = tool("esbuild")?;
    let mut lower = tool("esbuild")?;
    let mut jco = tool("jco")?;
    for (name, text) in WRAPPER.iter() {
        build_folder.write(name, text)?;
    }
    // As one function, the script can run again in each turn.
    build_folder.write("start.js", "await import('rig-agent');")?;
    bundle.args([
        "start.js",
        "--banner:js=export default async () => {",
        "--footer:js=};",
        "--outfile=script.js",
    ]);
    run(
        bundle.args(BUNDLE).arg(format!("--alias:rig-agent={}", build_folder.script.display())),
        HELP,
    )?;
    // `rejections.js` says why.
    lower.args(
        ["async-await", "async-generator", "for-await"]
            .map(|syntax| format!("--supported:{syntax}=false")),
    );
    run(lower.args(BUNDLE).args(["entry.js", "--outfile=bundle.js"]), HELP)?;
    jco.args([
        "componentize",
        "bundle.js",
        "--wit",
        "agent.wit",
        "--world-name",
        "agent",
        "--out",
        "agent.wasm",
    ]);
    run(jco.args(["--disable", "fetch-event"]), HELP)
}
