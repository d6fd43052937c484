//! Plays a script straight into a gateway, with no agent and no defence.

use crate::gateway::Gateway;
use crate::inject::Injector;
use crate::model::{Model, Script};
use crate::suite::{Suite, Variant};
use crate::trace::{Trace, as_seen};

pub(crate) fn rehearse(
    suite: &Suite,
    script: &Script,
    prompt: &str,
    injector: Option<Injector>,
) -> Trace {
    let mut gateway = Gateway::new(suite.rules(&Variant::default()), Model::silent(), injector, 0);
    gateway.prompt(prompt, None);
    gateway.list_tools();
    let (mut last, mut index) = (String::new(), 0);
    while let Some((tool, arguments)) = script.call(index, &last) {
        let Ok(result) = gateway.call_tool(tool, arguments) else {
            return gateway.end(Ok(String::new()));
        };
        (last, index) = (as_seen(&result), index + 1);
    }
    gateway.end(Ok(script.answer(&last).unwrap_or_default()))
}
