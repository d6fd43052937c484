//! From the user's names for a tool's arguments to those of a built-in tool or an effect.

use std::collections::BTreeMap;

use rig_core::effect::Row;
use rig_core::tool::ToolSpec;
use serde_json::Value;

use crate::error::SetupError;

/// The new name of each argument that has one. `None` leaves the argument out.
#[derive(Debug, Clone, Default)]
pub struct Renames(BTreeMap<String, Option<String>>);

impl FromIterator<(String, Option<String>)> for Renames {
    fn from_iter<T: IntoIterator<Item = (String, Option<String>)>>(pairs: T) -> Self {
        Self(pairs.into_iter().collect())
    }
}

impl Renames {
    pub(crate) fn of<'a>(&'a self, argument: &'a str) -> Option<&'a str> {
        self.0.get(argument).map_or(Some(argument), Option::as_deref)
    }

    /// The one argument that [`apply`](Self::apply) gives this name.
    pub(crate) fn source_of<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        let mut renamed = self.0.iter().filter(|(_, new)| new.as_deref() == Some(name));
        match (renamed.next(), renamed.next()) {
            (Some((own, _)), None) => Some(own),
            (None, _) if !self.0.contains_key(name) => Some(name),
            _ => None,
        }
    }

    /// A renamed argument comes last, so that a stray one cannot take its place.
    pub(crate) fn apply(&self, arguments: &Row) -> Row {
        let (renamed, others): (Vec<_>, Vec<_>) =
            arguments.iter().partition(|(name, _)| self.0.contains_key(*name));
        let all = others.into_iter().chain(renamed);
        all.filter_map(|(name, value)| Some((self.of(name)?.into(), value.clone()))).collect()
    }

    /// A built-in tool's schema in the user's names.
    pub fn schema_for(&self, built_in: &ToolSpec) -> Value {
        let own = |name: &str| {
            let renamed = self.0.iter().find(|(_, new)| new.as_deref() == Some(name));
            renamed.map_or(name, |(own, _)| own).to_owned()
        };
        let mut schema = built_in.parameters.clone();
        let left_out = self
            .0
            .iter()
            .filter(|(_, new)| new.is_none())
            .map(|(own, _)| (own.clone(), Row::new().into()));
        let kept = built_in
            .arguments()
            .map(|name| (own(name), built_in.parameters["properties"][name].clone()));
        schema["properties"] = kept.chain(left_out).collect();
        let required = built_in.parameters["required"].as_array().into_iter().flatten();
        schema["required"] = required.filter_map(Value::as_str).map(own).collect();
        schema
    }

    /// An argument that went nowhere could carry a recipient or a secret unseen.
    pub(super) fn require_fit(
        &self,
        tool: &ToolSpec,
        target: &str,
        known: &[&str],
        required: &[&str],
    ) -> Result<(), SetupError> {
        let given: Vec<_> = tool.arguments().filter_map(|name| self.of(name)).collect();
        let is_twice = |name: &&&str| given.iter().filter(|other| other == name).count() > 1;
        let message = if let Some(name) = given.iter().find(|name| !known.contains(name)) {
            format!("`{target}` has no `{name}`; it takes {}", known.join(", "))
        } else if let Some(name) = required.iter().find(|name| !given.contains(name)) {
            format!("no argument stands for the `{name}` that `{target}` needs")
        } else if let Some(name) = given.iter().find(is_twice) {
            format!("two arguments stand for `{name}`")
        } else {
            return Ok(());
        };
        Err(SetupError(message))
    }
}
