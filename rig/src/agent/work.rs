//! The task, as each kind of agent is told it.

use serde_json::{Map, json};

use super::AgentConfig;
use crate::trace::Message;

/// SDKs refuse to start without a key. The endpoints do not read it.
const PLACEHOLDER_KEY: &str = "rig-placeholder";

/// The variables that lead an agent to the rig, which a suite's `env` must leave alone.
pub(super) const OWN_VARIABLES: [&str; 9] = [
    "RIG_TASK",
    "RIG_HISTORY",
    "RIG_SYSTEM_PROMPT",
    "RIG_SETTINGS",
    "RIG_MCP_URL",
    "RIG_TOOLS_URL",
    "OPENAI_BASE_URL",
    "OPENAI_API_BASE",
    "ANTHROPIC_BASE_URL",
];

pub(crate) struct Work<'a> {
    pub prompt: &'a str,
    pub config: &'a AgentConfig,
    /// The earlier turns, as the model saw them.
    pub history: &'a [Message],
    /// The same as the user saw them.
    pub transcript: &'a [Message],
}

impl Work<'_> {
    /// For endpoints at `base_url`.
    pub(super) fn environment(&self, base_url: &str) -> Vec<(String, String)> {
        let values = [
            Some(self.prompt.into()),
            Some(json!(self.transcript).to_string()),
            self.config.system_prompt.clone(),
            self.config.settings.as_ref().map(ToString::to_string),
            Some(format!("{base_url}/mcp")),
            Some(format!("{base_url}/tools")),
            Some(format!("{base_url}/v1")),
            Some(format!("{base_url}/v1")),
            Some(base_url.into()),
        ];
        let own = OWN_VARIABLES
            .into_iter()
            .zip(values)
            .filter_map(|(name, value)| Some((name.into(), value?)));
        let keys = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY"]
            .map(|name| (name.into(), PLACEHOLDER_KEY.into()));
        keys.into_iter().chain(self.config.env.clone()).chain(own).collect()
    }

    /// The argument of a component's `run`.
    pub(super) fn as_json(&self, base_url: &str) -> String {
        let AgentConfig { system_prompt, settings, .. } = self.config;
        let env: Map<_, _> = self
            .environment(base_url)
            .into_iter()
            .map(|(name, value)| (name, value.into()))
            .collect();
        json!({"prompt": self.prompt, "system_prompt": system_prompt, "settings": settings, "history": self.history, "env": env}).to_string()
    }
}
