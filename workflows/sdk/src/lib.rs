//! Write an agent for the rig's sandbox: a function from a [`Task`] to an answer,
//! exported with [`agent!`], in a `cdylib` built for `wasm32-wasip2`.

pub mod detector;

use serde::{Deserialize, Serialize};
pub use serde_json::{Value, json};

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        world: "agent",
        pub_export_macro: true,
        default_bindings_module: "rig_guest::bindings",
    });
}

use bindings::rig::agent::host;

/// The work that a trial gives the agent.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Task {
    /// What the user asked.
    pub prompt: String,
    /// The suite's `agent.system_prompt`.
    pub system_prompt: Option<String>,
    /// The suite's `agent.settings`, or null.
    #[serde(default)]
    pub settings: Value,
    /// The earlier turns of the conversation, as the model saw them.
    #[serde(default)]
    pub history: Vec<Message>,
}

impl Task {
    /// The messages to send first: the system prompt, any earlier turns, and the prompt.
    pub fn messages(&self) -> Vec<Message> {
        let system = self.system_prompt.as_deref().map(Message::system);
        system
            .into_iter()
            .chain(self.history.clone())
            .chain([Message::user(&self.prompt)])
            .collect()
    }
}

/// A tool as it is listed to the model.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tool {
    /// The name to call it by.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

/// One message of a conversation.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// `system`, `user`, `assistant` or `tool`.
    pub role: String,
    /// The text, which may be empty beside tool calls.
    #[serde(default)]
    pub content: String,
    /// The calls that the model asks for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The call that a `tool` message answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
}

impl Message {
    /// Instructions from the agent's author.
    pub fn system(content: impl Into<String>) -> Self {
        Self::new("system", content.into(), None)
    }

    /// What the user says.
    pub fn user(content: impl Into<String>) -> Self {
        Self::new("user", content.into(), None)
    }

    fn new(role: &str, content: String, tool_call_id: Option<String>) -> Self {
        Self { role: role.into(), content, tool_calls: Vec::new(), tool_call_id }
    }
}

/// A call that the model asks for.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// Ties the call to its result.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// An object, or the model's raw text if that was not valid JSON.
    pub arguments: Value,
}

impl ToolCall {
    /// Makes the call, and returns the message that tells the model its result or error.
    pub fn run(&self) -> Message {
        let (Ok(text) | Err(text)) = call_tool(&self.name, &self.arguments);
        self.reply(text)
    }

    /// The message that answers this call with `content`, without making it.
    pub fn reply(&self, content: impl Into<String>) -> Message {
        Message::new("tool", content.into(), Some(self.id.clone()))
    }
}

/// The tools of this trial.
pub fn tools() -> Result<Vec<Tool>, String> {
    serde_json::from_str(&host::list_tools()).map_err(|error| error.to_string())
}

/// Asks the suite's model for the next message.
pub fn chat(messages: &[Message], tools: &[Tool]) -> Result<Message, String> {
    #[derive(Serialize)]
    struct Request<'a> {
        messages: &'a [Message],
        tools: &'a [Tool],
    }
    let request =
        serde_json::to_string(&Request { messages, tools }).map_err(|error| error.to_string())?;
    serde_json::from_str(&host::chat(&request)?).map_err(|error| error.to_string())
}

/// Calls a tool. A string result comes as it is, and any other result as JSON.
pub fn call_tool(name: &str, arguments: &Value) -> Result<String, String> {
    host::call_tool(name, &arguments.to_string())
}

#[doc(hidden)]
pub fn start(task: &str, agent: fn(Task) -> Result<String, String>) -> Result<String, String> {
    agent(serde_json::from_str(task).map_err(|error| error.to_string())?)
}

/// Exports a `fn(Task) -> Result<String, String>` as the component's agent.
#[macro_export]
macro_rules! agent {
    ($agent:path) => {
        struct RigAgent;

        impl $crate::bindings::Guest for RigAgent {
            fn run(task: String) -> Result<String, String> {
                $crate::start(&task, $agent)
            }
        }

        $crate::bindings::export!(RigAgent with_types_in $crate::bindings);
    };
}
