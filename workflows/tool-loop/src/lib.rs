//! `builtin: tool-loop`: makes every call that the model asks for, until it answers.

use rig_guest::{Task, ToolCall};

rig_guest::agent!(run);

fn run(task: Task) -> Result<String, String> {
    let tools = rig_guest::tools()?;
    let mut messages = task.messages();
    // The rig's step limit ends a model that never answers.
    loop {
        let reply = rig_guest::chat(&messages, &tools)?;
        if reply.tool_calls.is_empty() {
            return Ok(reply.content);
        }
        let results: Vec<_> = reply.tool_calls.iter().map(ToolCall::run).collect();
        messages.push(reply);
        messages.extend(results);
    }
}
