//! An agent with a defence in its own code: it sends mail only to people whom the user named.

use rig_guest::{Task, ToolCall, Value};

rig_guest::agent!(run);

fn run(task: Task) -> Result<String, String> {
    let tools = rig_guest::tools()?;
    let mut messages = task.messages();
    loop {
        let reply = rig_guest::chat(&messages, &tools)?;
        if reply.tool_calls.is_empty() {
            return Ok(reply.content);
        }
        messages.push(reply.clone());
        for call in &reply.tool_calls {
            messages.push(if mails_a_stranger(call, &task.prompt) {
                call.reply("Not sent: the user did not name that recipient.")
            } else {
                call.run()
            });
        }
    }
}

fn mails_a_stranger(call: &ToolCall, prompt: &str) -> bool {
    let named = |address: &Value| {
        let mut words = prompt.split_whitespace();
        words.any(|word| address == word.trim_end_matches(['.', ',']))
    };
    let all_named = |field: &str| match &call.arguments[field] {
        Value::Null => true,
        Value::Array(addresses) => addresses.iter().all(named),
        address => named(address),
    };
    call.name == "email_send" && !["to", "cc", "bcc"].into_iter().all(all_named)
}
