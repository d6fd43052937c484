//! Runs an agent in its sandbox.

mod config;
mod wasm;

pub(crate) use config::{AgentConfig, Limits};
pub(crate) use wasm::{Agent, Sandbox};

use crate::trace::Ending;

/// Text for the agent, as a result or as an error that it may act on. An [`Ending`] stops it.
pub(crate) type Response = Result<Result<String, String>, Ending>;

/// Everything that an agent can reach. The texts are those of the WIT interface.
pub(crate) trait Host: Send + 'static {
    fn list_tools(&mut self) -> String;

    fn chat(&mut self, request: &str) -> impl Future<Output = Response> + Send;

    fn call_tool(&mut self, name: &str, arguments: &str) -> impl Future<Output = Response> + Send;

    /// The sandbox refused an attempt to leave it.
    fn denied(&mut self, attempt: &str, target: &str);

    /// The agent has ended, having printed this.
    fn printed(&mut self, text: String);
}
