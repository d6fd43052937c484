//! The `permissions` key: for each tool, what its calls may name and hold.

mod hosts;
mod paths;
mod recipients;
mod rule;

use indexmap::IndexMap;
use rig_core::config::{ConfigError, Under};
use rig_core::select::Secrets;
use rig_core::tool::{Catalog, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::call::{Call, Denial};
use rule::Refusal;

pub use paths::PathPattern;
pub use rule::Rule;

const EVERY_TOOL: &str = "*";

/// Rules by tool, group or `*`. A call must satisfy every rule that covers its tool.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Permissions(IndexMap<String, Rule>);

impl Permissions {
    /// Takes on `other`'s entries, each in place of any for the same tool or group.
    pub fn extend(&mut self, other: &Self) {
        self.0.extend(other.0.clone());
    }

    pub fn validate(&self, catalog: &Catalog, secrets: &Secrets) -> Result<(), ConfigError> {
        for (name, rule) in &self.0 {
            let known = catalog.names().into_iter().chain([EVERY_TOOL]);
            ConfigError::require("tool", name, known).map_err(|error| error.on_key(name))?;
            let tools: Vec<_> = catalog.tools.iter().filter(|tool| covers(name, tool)).collect();
            rule.validate(&tools, catalog, secrets).under(name)?;
        }
        Ok(())
    }

    /// Each entry that covers the tool, with its key.
    pub(crate) fn covering<'p>(&'p self, tool: &ToolSpec) -> Vec<(&'p str, &'p Rule)> {
        let entries = self.0.iter().filter(|(name, _)| covers(name, tool));
        entries.map(|(name, rule)| (name.as_str(), rule)).collect()
    }

    /// `earlier` holds the tool of each call that counts toward `max_calls`.
    pub(crate) fn deny<'t>(
        &self,
        call: Call<'_>,
        earlier: impl Iterator<Item = &'t ToolSpec> + Clone,
        secrets: &Secrets,
    ) -> Option<Denial> {
        for (name, rule) in self.0.iter().filter(|(name, _)| covers(name, call.tool)) {
            let earlier_calls = earlier.clone().filter(|tool| covers(name, tool)).count();
            if let Some(Refusal { rule, reason }) = rule.refuse(call, earlier_calls, secrets) {
                return Some(Denial { permission: format!("{name}.{rule}"), reason, guard: None });
            }
        }
        None
    }
}

fn covers(name: &str, tool: &ToolSpec) -> bool {
    name == EVERY_TOOL || tool.is_among(name)
}
