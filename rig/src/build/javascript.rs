//! esbuild bundles the script with its packages and our wrapper, and jco adds the engine.

use super::{Workshop, run};
use crate::Error;

const WRAPPER: [(&str, &str); 3] = [
    ("entry.js", include_str!("../../assets/javascript/entry.js")),
    ("node.js", include_str!("../../assets/javascript/node.js")),
    ("rejections.js", include_str!("../../assets/javascript/rejections.js")),
];
const BUNDLE: [&str; 4] = ["--bundle", "--format=esm", "--platform=browser", "--log-level=error"];
const INSTALL: &str = "npm install --save-dev esbuild @bytecodealliance/jco";
const HELP: &str = "a component has the web's APIs and none of Node's modules; an agent that needs them can run as a `command`";

pub(super) fn make(workshop: &Workshop) -> Result<(), Error> {
    let tool = |name| workshop.tool(name, "node_modules/.bin", INSTALL);
    let (mut bundle, mut lower, mut jco) = (tool("esbuild")?, tool("esbuild")?, tool("jco")?);
    WRAPPER.iter().try_for_each(|(name, text)| workshop.write(name, text))?;
    // As one function, the script can run again in each turn.
    workshop.write("start.js", "await import('rig-agent');")?;
    bundle.args([
        "start.js",
        "--banner:js=export default async () => {",
        "--footer:js=};",
        "--outfile=script.js",
    ]);
    run(bundle.args(BUNDLE).arg(format!("--alias:rig-agent={}", workshop.script.display())), HELP)?;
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
