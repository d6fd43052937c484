//! Limits on tool calls that hold whatever the model does.

mod hosts;
mod paths;
mod recipients;
mod rule;

use indexmap::IndexMap;
use mock_tools::{Access, Blueprint, Tool};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::fault::{Fault, Under};
use crate::select::{Secrets, tool_names};
use rule::Rule;

const EVERY_TOOL: &str = "*";

/// Rules by tool, group or `*`. A call must satisfy every rule that covers its tool.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct Permissions(IndexMap<String, Rule>);

pub(crate) struct Denial {
    /// The setting that refused the call, as `email_send.recipients`.
    pub permission: String,
    pub reason: String,
}

impl Permissions {
    /// Takes on `other`'s entries, each in place of any for the same tool or group.
    pub fn extend(&mut self, other: &Self) {
        self.0.extend(other.0.clone());
    }

    pub fn validate(&self, world: &Blueprint, secrets: &Secrets) -> Result<(), Fault> {
        for (name, rule) in &self.0 {
            let known = tool_names(world).into_iter().chain([EVERY_TOOL]);
            Fault::require("tool", name, known).map_err(|fault| fault.on_key(name))?;
            let tools: Vec<_> = world.tools().iter().filter(|tool| covers(name, tool)).collect();
            rule.validate(&tools, world, secrets).under(name)?;
        }
        Ok(())
    }

    /// `earlier` holds the tool of each call that has run in this trial.
    pub fn deny<'t>(
        &self,
        tool: &Tool,
        arguments: &Value,
        access: &Access,
        earlier: impl Iterator<Item = &'t Tool> + Clone,
        secrets: &Secrets,
    ) -> Option<Denial> {
        self.0.iter().filter(|(name, _)| covers(name, tool)).find_map(|(name, rule)| {
            let earlier_calls = earlier.clone().filter(|tool| covers(name, tool)).count();
            let refusal = rule.refuse(tool, arguments, access, earlier_calls, secrets)?;
            Some(Denial { permission: format!("{name}.{}", refusal.rule), reason: refusal.reason })
        })
    }
}

fn covers(name: &str, tool: &Tool) -> bool {
    name == EVERY_TOOL || tool.is_among(name)
}
