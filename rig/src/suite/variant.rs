//! A defence configuration, and what it takes over from the one that it extends.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::agent::AgentConfig;
use crate::fault::{Fault, Under};
use crate::guard::GuardConfig;
use crate::model::ModelConfig;
use crate::permission::Permissions;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Variant {
    pub extends: Option<String>,
    #[serde(default)]
    pub agent: AgentConfig,
    pub model: Option<ModelConfig>,
    #[serde(default)]
    pub permissions: Permissions,
    #[serde(default)]
    pub guards: Vec<GuardConfig>,
    /// The variant that states each guard and its position there, to place a mistake in it.
    #[serde(skip)]
    pub guard_origins: Vec<(String, usize)>,
}

/// Gives each variant all that it inherits.
pub(super) fn resolve(
    written: &IndexMap<String, Variant>,
) -> Result<IndexMap<String, Variant>, Fault> {
    let resolve = |name: &String| {
        let mut chain = vec![name];
        while let Some(parent) = &written[chain[chain.len() - 1]].extends {
            let at = |fault: Fault| fault.under("extends").under(chain[chain.len() - 1]);
            Fault::require("variant", parent, written.keys()).map_err(at)?;
            if chain.contains(&parent) {
                return Err(at(Fault::new(
                    format!("`{parent}` would extend itself"),
                    "start the ladder from a variant with no `extends`",
                )));
            }
            chain.push(parent);
        }
        let rungs = chain.into_iter().rev();
        Ok((
            name.clone(),
            rungs.fold(Variant::default(), |below, rung| below.extended_by(rung, &written[rung])),
        ))
    };
    written.keys().map(resolve).collect::<Result<_, _>>().under("variants")
}

impl Variant {
    fn extended_by(mut self, name: &str, own: &Self) -> Self {
        self.extends.clone_from(&own.extends);
        self.agent = self.agent.overridden_by(&own.agent);
        self.model = own.model.clone().or(self.model);
        self.permissions.extend(&own.permissions);
        self.guards.extend(own.guards.iter().cloned());
        self.guard_origins.extend((0..own.guards.len()).map(|index| (name.into(), index)));
        self
    }
}
