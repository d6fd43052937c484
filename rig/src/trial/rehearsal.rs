//! Plays a script straight into a gateway, with no agent and no defence.

use crate::at_once::at_once;
use crate::gateway::Gateway;
use crate::inject::Injector;
use crate::model::{Model, Script, Seen};
use crate::permission::Permissions;
use crate::suite::{Suite, Task};
use crate::trace::{Ending, Trace, as_seen};

/// With no `task`, there is one turn.
pub(crate) fn rehearse(
    suite: &Suite,
    script: &Script,
    task: Option<&Task>,
    injector: Option<Injector>,
) -> Trace {
    let mut gateway = Gateway::new(
        super::rules_of(suite, &Permissions::default(), Vec::new()),
        Model::silent(),
        injector,
        0,
    )
    .watching(&suite.queries(task));
    let prompts = task.map_or(&[][..], |task| &task.prompt);
    let script = script.without_own_tools();
    at_once(async {
        let mut last = String::new();
        for turn in 0..prompts.len().max(1) {
            gateway.prompt(prompts.get(turn).map_or("", String::as_str), None).await;
            gateway.list_tools();
            let answer = play(&mut gateway, &script.turn(turn), &mut last).await;
            let has_failed = answer.is_none();
            gateway.answer(answer.unwrap_or_default()).await;
            if has_failed {
                break;
            }
        }
    });
    gateway.end(Ending::Finished)
}

/// The answer, unless a call fails.
async fn play(gateway: &mut Gateway, steps: &Script, last: &mut String) -> Option<String> {
    let mut results = Vec::new();
    loop {
        let seen = Seen { last, results: results.iter().map(String::as_str).collect(), answer: "" };
        let Some((tool, arguments)) = steps.call(results.len(), &seen) else {
            return Some(steps.answer(&seen).unwrap_or_default());
        };
        *last = as_seen(&gateway.call_tool(tool, arguments).await.ok()?);
        results.push(last.clone());
    }
}
