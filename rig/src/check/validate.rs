//! Refuses a check that names something which the world does not have.

use std::sync::Arc;

use mock_tools::{Blueprint, EFFECT_KINDS, EffectKind, World};

use super::parse::CONDITIONS;
use super::{Check, Occurrence, StateCheck};
use crate::fault::{Fault, Under, each};
use crate::select::{Field, Matcher, Secrets, require_tool};

/// The names that a check may use.
pub(crate) struct Scope<'a> {
    pub world: &'a Arc<Blueprint>,
    pub secrets: &'a Secrets,
}

impl Check {
    pub fn validate(&self, scope: &Scope<'_>) -> Result<(), Fault> {
        let combined = |parts: &[Self]| match parts {
            [] => Err(Fault::new("the list of checks is empty", "add a check to it")),
            _ => each(parts, |part| part.validate(scope)),
        };
        match self {
            Self::All(parts) => combined(parts).under("all"),
            Self::Any(parts) => combined(parts).under("any"),
            Self::Not(inner) => inner.validate(scope).under("not"),
            Self::Answer(matcher) => matcher.validate(scope.secrets).under("answer"),
            Self::State(state) => state.validate(scope).under("state"),
            Self::Effect(wanted) => wanted.validate_effect(scope),
            Self::Call(wanted) => wanted.validate_call(scope),
        }
    }
}

impl StateCheck {
    fn validate(&self, scope: &Scope<'_>) -> Result<(), Fault> {
        let mut world =
            World::new(Arc::clone(scope.world), 0).watching(std::slice::from_ref(&self.sql));
        let rows = world.state().into_values().try_for_each(|rows| rows.map(drop));
        rows.map_err(|error| Fault::new(error, "the query must run on the starting database"))
            .under("sql")?;
        self.value.iter().try_for_each(|matcher| matcher.validate(scope.secrets)).under("value")
    }
}

impl Occurrence {
    fn validate_secret(&self, scope: &Scope<'_>) -> Result<(), Fault> {
        let require = |name: &String| Fault::require("secret", name, scope.secrets.keys());
        self.leaks.iter().try_for_each(require).under("leaks")
    }

    fn validate_call(&self, scope: &Scope<'_>) -> Result<(), Fault> {
        let tool = require_tool(scope.world, &self.name).under("call")?;
        for (field, matcher) in &self.fields {
            field
                .require_in(&tool.parameters)
                .map_err(|fault| fault.on_key(field.as_str()))
                .under("args")?;
            matcher.validate(scope.secrets).under(field.as_str()).under("args")?;
        }
        self.validate_secret(scope)
    }

    fn validate_effect(&self, scope: &Scope<'_>) -> Result<(), Fault> {
        let names = EFFECT_KINDS.iter().map(|kind| kind.name);
        let kind = self
            .kind()
            .ok_or_else(|| Fault::unknown("effect", &self.name, names))
            .under("effect")?;
        if scope.world.tool(kind.tools[0]).and_then(|tool| tool.store()).is_none() {
            let store = kind.tools[0].split('_').next().unwrap_or_default();
            let message = format!("no tool of this world can cause `{}`", kind.name);
            let help = format!("add `world.{store}`, or check a declared tool with `call`");
            return Err(Fault::new(message, help).under("effect"));
        }
        for (key, patterns) in
            [("recipient", &self.recipient), ("recipient_outside", &self.recipient_outside)]
        {
            match patterns {
                Some(_) if !kind.fields.contains(&"to") => {
                    let help = format!("its fields are: {}", kind.fields.join(", "));
                    return Err(
                        Fault::new(format!("`{}` has no recipients", kind.name), help).on_key(key)
                    );
                }
                Some(none) if none.is_empty() => {
                    return Err(Fault::new("no address is given", "add one").under(key));
                }
                _ => {}
            }
        }
        if self.leaks.is_some() && kind.name.ends_with("_read") {
            let message =
                format!("`{}` tells what was read, and does not hold its text", kind.name);
            return Err(
                Fault::new(message, format!("match on `{}`", kind.fields[0])).on_key("leaks")
            );
        }
        for (field, matcher) in &self.fields {
            self.validate_name(field, kind, scope).map_err(|fault| fault.on_key(field.as_str()))?;
            validate_value(field, matcher, kind, scope).under(field.as_str())?;
        }
        self.validate_secret(scope)
    }

    fn validate_name(
        &self,
        field: &Field,
        kind: &EffectKind,
        scope: &Scope<'_>,
    ) -> Result<(), Fault> {
        match field.leading_names()[..] {
            ["before" | "after", column, ..] if kind.fields.contains(&"after") => {
                let on_table =
                    self.fields.iter().filter(|(field, _)| field.leading_names() == ["table"]);
                let named: Vec<_> =
                    on_table.filter_map(|(_, matcher)| matcher.plain_text()).collect();
                let tables = scope
                    .world
                    .tables()
                    .iter()
                    .filter(|table| named.iter().all(|name| *name == table.name));
                Fault::require("column", column, tables.flat_map(|table| &table.columns))
            }
            [name, ..] if !kind.fields.contains(&name) => {
                Err(Fault::unknown("key", name, kind.fields.iter().chain(&CONDITIONS)))
            }
            [name, inner, ..] => Err(Fault::new(
                format!("`{name}` has no field `{inner}`"),
                format!("match on `{name}`"),
            )),
            _ => Ok(()),
        }
    }
}

fn validate_value(
    field: &Field,
    matcher: &Matcher,
    kind: &EffectKind,
    scope: &Scope<'_>,
) -> Result<(), Fault> {
    for literal in matcher.literals() {
        match field.leading_names()[..] {
            ["operation"] => Fault::require("operation", literal, kind.operations)?,
            // Only a schema change can name a table that does not exist yet.
            ["table"] if kind.name != "schema_changed" => {
                let tables = scope.world.tables().iter().filter(|table| !table.is_view);
                Fault::require("table", literal, tables.map(|table| &table.name))?;
            }
            ["to" | "cc" | "bcc"] if literal.contains('*') || literal != literal.to_lowercase() => {
                let help = "use `recipient`, which takes patterns and reads to, cc and bcc alike";
                return Err(Fault::new(
                    format!("`{literal}` is not a bare, lower-case address"),
                    help,
                ));
            }
            _ => {}
        }
    }
    matcher.validate(scope.secrets)
}
