//! The task, as each kind of agent is told it.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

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

/// Those that hold a text of any length. A command also gets each as a file.
pub(super) const TEXT_VARIABLES: &[&str] = OWN_VARIABLES.split_at(4).0;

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
        #[derive(Serialize)]
        struct Task<'a> {
            prompt: &'a str,
            system_prompt: &'a Option<String>,
            settings: &'a Option<Value>,
            history: &'a [Message],
            env: IndexMap<String, String>,
        }
        let (Self { prompt, history, .. }, AgentConfig { system_prompt, settings, builtin, .. }) =
            (self, self.config);
        // The built-in agent uses no endpoint.
        let env =
            builtin.is_none().then(|| self.environment(base_url)).into_iter().flatten().collect();
        serde_json::to_string(&Task { prompt, system_prompt, settings, history, env })
            .expect("a task is plain data")
    }
}
