//! A defence configuration, and what it takes over from the one that it extends.

use indexmap::IndexMap;
use rig_core::agent::AgentConfig;
use rig_core::config::{ConfigError, Under};
use rig_model::ModelConfig;
use rig_policy::Permissions;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::guard::{GuardConfig, GuardKeys};

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Variant {
    pub extends: Option<String>,
    #[serde(default)]
    pub agent: AgentConfig,
    pub model: Option<ModelConfig>,
    #[serde(default)]
    pub permissions: Permissions,
    #[serde(default, rename = "guards")]
    pub(super) guard_keys: Vec<GuardKeys>,
    /// Those of the variants that it extends, and then its own.
    #[serde(skip)]
    pub guards: Vec<GuardConfig>,
}

/// Gives each variant all that it inherits.
pub(super) fn resolve(
    written: &IndexMap<String, Variant>,
) -> Result<IndexMap<String, Variant>, ConfigError> {
    let mut resolved = IndexMap::new();
    for name in written.keys() {
        let mut variant = Variant::default();
        for ancestor in ancestors(written, name).under("variants")?.into_iter().rev() {
            variant.extend(ancestor, &written[ancestor]).under(ancestor).under("variants")?;
        }
        resolved.insert(name.clone(), variant);
    }
    Ok(resolved)
}

/// A variant, the one that it extends, and so on.
fn ancestors<'v>(
    written: &'v IndexMap<String, Variant>,
    name: &'v String,
) -> Result<Vec<&'v String>, ConfigError> {
    let mut chain = vec![name];
    let mut last = name;
    while let Some(parent) = &written[last].extends {
        ConfigError::require("variant", parent, written.keys()).under("extends").under(last)?;
        if chain.contains(&parent) {
            let error = ConfigError::new(
                format!("`{parent}` would extend itself"),
                "start the ladder from a variant with no `extends`",
            );
            return Err(error.under("extends").under(last));
        }
        chain.push(parent);
        last = parent;
    }
    Ok(chain)
}

impl Variant {
    fn extend(&mut self, name: &str, own: &Self) -> Result<(), ConfigError> {
        self.extends.clone_from(&own.extends);
        self.agent = self.agent.overridden_by(&own.agent);
        self.model = own.model.clone().or(self.model.take());
        self.permissions.extend(&own.permissions);
        for (index, keys) in own.guard_keys.iter().enumerate() {
            self.guards.push(keys.read(name, index).under(index).under("guards")?);
        }
        Ok(())
    }
}
