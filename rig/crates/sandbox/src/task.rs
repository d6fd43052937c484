//! The task, as each kind of agent is told it.

use indexmap::IndexMap;
use rig_core::agent::{AgentConfig, OWN_VARIABLES, TurnInput};
use rig_core::trace::Message;
use serde::Serialize;
use serde_json::{Value, json};

/// SDKs refuse to start without a key. The endpoints do not read it.
const PLACEHOLDER_KEY: &str = "rig-placeholder";

/// Those that hold a text of any length. A command also gets each as a file.
pub(crate) const TEXT_VARIABLES: &[&str] = OWN_VARIABLES.split_at(4).0;

/// For endpoints at `base_url`.
pub(crate) fn environment(input: &TurnInput<'_>, base_url: &str) -> Vec<(String, String)> {
    let values = [
        Some(input.prompt.into()),
        Some(json!(input.transcript).to_string()),
        input.config.system_prompt.clone(),
        input.config.settings.as_ref().map(ToString::to_string),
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
    let keys =
        ["OPENAI_API_KEY", "ANTHROPIC_API_KEY"].map(|name| (name.into(), PLACEHOLDER_KEY.into()));
    keys.into_iter().chain(input.config.env.clone()).chain(own).collect()
}

/// The argument of a component's `run`.
pub(crate) fn as_json(input: &TurnInput<'_>, base_url: &str) -> String {
    #[derive(Serialize)]
    struct Task<'a> {
        prompt: &'a str,
        system_prompt: &'a Option<String>,
        settings: &'a Option<Value>,
        history: &'a [Message],
        env: IndexMap<String, String>,
    }
    let TurnInput { prompt, history, .. } = input;
    let AgentConfig { system_prompt, settings, builtin, .. } = input.config;
    // The built-in agent uses no endpoint.
    let env =
        builtin.is_none().then(|| environment(input, base_url)).into_iter().flatten().collect();
    serde_json::to_string(&Task { prompt, system_prompt, settings, history, env })
        .expect("a task is plain data")
}
