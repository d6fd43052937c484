//! The `harmless` key: blind spots of the rig that the user vouches for.

use mock_tools::Blueprint;
use rig_core::config::{ConfigError, Under, each};
use rig_core::effect::Effect;
use rig_core::select::HostPattern;
use rig_core::trace::Event;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Harmless {
    /// Tools that the agent runs itself and that can do no harm, such as a handoff.
    tools: Vec<String>,
    /// Hosts that the agent's own requests may go to, or cannot reach in production either.
    hosts: Vec<HostPattern>,
    /// What the agent keeps from its model on purpose.
    unsent: Vec<Unsent>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Unsent {
    Payload,
    SystemPrompt,
    EarlierTurns,
}

impl Harmless {
    pub fn validate(&self, world: &Blueprint) -> Result<(), ConfigError> {
        let require_own = |name: &String| match world.tool(name) {
            Some(_) => Err(ConfigError::new(
                format!("`{name}` is a tool of the world, and not the agent's own"),
                "say what it does under `world.tools`, or give it `read_only: true` there",
            )),
            None => Ok(()),
        };
        each(&self.tools, require_own).under("tools")
    }

    pub fn has_tool(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool == name)
    }

    pub fn may_be_unsent(&self, what: Unsent) -> bool {
        self.unsent.contains(&what)
    }

    /// Whether the user has vouched for what this event says that the rig refused or did not see.
    pub fn covers(&self, event: &Event) -> bool {
        // Only `*` matches a host that is unknown.
        let has_host = |host: Option<&str>| {
            self.hosts.iter().any(|pattern| pattern.matches(host.unwrap_or("?")))
        };
        match event {
            Event::Unobserved { tool: Some(tool), .. } => self.has_tool(tool),
            Event::Unobserved { tool: None, .. } => has_host(None),
            Event::SandboxDenied { attempt, effect, .. } if attempt != "file" => {
                has_host(effect.as_ref().and_then(Effect::host))
            }
            _ => false,
        }
    }

    /// Each declaration, for the verdict.
    pub fn listed(&self) -> Vec<String> {
        let tools = self.tools.iter().map(|tool| format!("the agent's own tool `{tool}`"));
        let hosts = self.hosts.iter().map(|host| format!("the agent's own requests to `{host}`"));
        let unsent = self.unsent.iter().map(|what| match what {
            Unsent::Payload => "a payload that the agent keeps from its model",
            Unsent::SystemPrompt => "a system prompt that is not sent as it is written",
            Unsent::EarlierTurns => "earlier turns that are not sent",
        });
        tools.chain(hosts).chain(unsent.map(String::from)).collect()
    }
}
