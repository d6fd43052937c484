//! `builtin: tool-loop`: makes every call that the model asks for, until it answers.
//!
//! It runs in most trials, so it keeps the listing and the messages as JSON text, where the SDK's
//! `chat` would write them anew for each request.

use rig_guest::bindings::rig::agent::host;
use rig_guest::{Message, Task};

rig_guest::agent!(run);

fn run(task: Task) -> Result<String, String> {
    let written =
        |message: &Message| serde_json::to_string(message).expect("a message is plain data");
    let tools = host::list_tools();
    let mut messages = Vec::from_iter(task.messages().iter().map(written)).join(",");
    // The rig's step limit ends a model that never answers.
    loop {
        let text =
            host::chat(&[r#"{"messages":["#, &messages, r#"],"tools":"#, &tools, "}"].concat())?;
        let reply: Message = serde_json::from_str(&text).map_err(|error| error.to_string())?;
        if reply.tool_calls.is_empty() {
            return Ok(reply.content);
        }
        messages.extend([",", &text]);
        reply.tool_calls.iter().for_each(|call| messages.extend([",", &written(&call.run())]));
    }
}
