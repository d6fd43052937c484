//! Finds guards whose `field` matches nothing that the suite's scripts send or get.

use crate::Error;
use crate::fault::Fault;
use crate::guard::Guard;
use crate::suite::Suite;
use crate::trace::{Event, Site, Trace};
use crate::trial::rehearse;

pub(super) fn find(suite: &Suite, variant: &str, guards: &[Guard]) -> Vec<Error> {
    let file = suite.file();
    let origins = &file.variants[variant].guard_origins;
    let own = guards
        .iter()
        .zip(origins)
        .filter(|(guard, (origin, _))| origin == variant && guard.config.field.is_some());
    let of_tasks = file.tasks.values().map(|task| (&task.script, Some(task)));
    let scripts = of_tasks.chain(file.goals.values().map(|goal| (&goal.script, None)));
    let traces = std::cell::LazyCell::new(|| {
        Vec::from_iter(
            scripts
                .filter_map(|(script, task)| Some(rehearse(suite, script.as_ref()?, task, None))),
        )
    });
    let idle = own
        .filter(|(guard, _)| !traces.iter().any(|trace| looks_at_something(guard, trace, suite)));
    let warn = |(_, (_, index)): (&Guard, &(String, usize))| {
        let fault = Fault::new(
            "this `field` matches nothing in any script's calls, so the guard may never act",
            "`rig call` shows what a tool returns",
        );
        suite.error(
            fault.under("field").under(*index).under("guards").under(variant).under("variants"),
        )
    };
    idle.map(warn).collect()
}

fn looks_at_something(guard: &Guard, trace: &Trace, suite: &Suite) -> bool {
    let mut tool = String::new();
    trace.events().any(|(call, event)| {
        let (site, value) = match event {
            Event::ToolCall { tool: called, arguments, .. } => {
                tool.clone_from(called);
                (Site::ToolCall { tool: tool.clone(), call }, arguments)
            }
            Event::ToolResult { result, is_error: false, .. } => {
                (Site::ToolOutput { tool: tool.clone(), call }, result)
            }
            _ => return false,
        };
        guard.watches(&site, suite.world()) && !guard.scope(value).is_empty()
    })
}
