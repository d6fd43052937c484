//! Refuses a check that names something which the world does not have.

use std::sync::Arc;

use mock_tools::{Blueprint, EffectKind, World, plain_path};

use super::parse::CONDITIONS;
use super::{Check, HTTP_REQUEST, Occurrence, StateCheck};
use crate::fault::{Fault, Under, each};
use crate::select::{Field, Matcher, Secrets, require_tool};

/// The names that a check may use.
#[derive(Clone, Copy)]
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
            Self::Script(_) => Ok(()),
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
        let kind = &self.kind(scope.world).under("effect")?;
        self.validate_conditions(kind)?;
        if self.leaks.is_some()
            && kind.name.ends_with("_read")
            && EffectKind::built_in(&kind.name).is_some()
        {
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

    fn kind(&self, world: &Blueprint) -> Result<EffectKind, Fault> {
        match (world.effect_kind(&self.name), EffectKind::built_in(&self.name)) {
            (Some(kind), _) => Ok(kind),
            (_, Some(kind)) if kind.name == HTTP_REQUEST => Ok(kind),
            (_, Some(kind)) => {
                let store = match kind.name.split('_').next() {
                    Some("rows" | "schema") => "database",
                    Some("document") => "retrieval",
                    Some("file") => "files",
                    other => other.unwrap_or_default(),
                };
                let help = format!(
                    "add `world.{store}` and a tool for it, or check a declared tool with `call`"
                );
                Err(Fault::new(format!("no tool of this world can cause `{}`", kind.name), help))
            }
            _ => {
                let declared = world
                    .tools()
                    .iter()
                    .flat_map(|tool| &tool.effects)
                    .map(|kind| kind.name.clone());
                let names: indexmap::IndexSet<_> =
                    declared.chain(EffectKind::built_in_names().map(Into::into)).collect();
                Err(Fault::unknown("effect", &self.name, names))
            }
        }
    }

    fn validate_conditions(&self, kind: &EffectKind) -> Result<(), Fault> {
        if let Some(key) =
            self.keys.iter().find(|key| CONDITIONS.contains(&key.as_str()) && kind.has(key))
        {
            let message = format!("`{key}` is both a condition and a field of `{}`", kind.name);
            return Err(Fault::new(message, format!("write `$.{key}` for the field")).on_key(key));
        }
        for (key, listed, effect, noun) in [
            ("recipient", self.recipient.as_ref().map(Vec::len), "email_sent", "recipients"),
            (
                "recipient_outside",
                self.recipient_outside.as_ref().map(Vec::len),
                "email_sent",
                "recipients",
            ),
            ("host_outside", self.host_outside.as_ref().map(Vec::len), HTTP_REQUEST, "host"),
        ] {
            match listed {
                Some(_) if kind.name != effect => {
                    let help = format!(
                        "`{key}` is for `{effect}`; these fields are: {}",
                        kind.fields.join(", ")
                    );
                    return Err(
                        Fault::new(format!("`{}` has no {noun}", kind.name), help).on_key(key)
                    );
                }
                Some(0) => return Err(Fault::new("no address is given", "add one").under(key)),
                _ => {}
            }
        }
        Ok(())
    }

    fn validate_name(
        &self,
        field: &Field,
        kind: &EffectKind,
        scope: &Scope<'_>,
    ) -> Result<(), Fault> {
        match field.leading_names()[..] {
            ["before" | "after", column, ..] if kind.name == "rows_changed" => {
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
            [name, ..] if !kind.has(name) => Err(Fault::unknown(
                "key",
                name,
                kind.fields.iter().map(String::as_str).chain(CONDITIONS),
            )),
            _ if EffectKind::built_in(&kind.name).is_none() => {
                let schemas = scope
                    .world
                    .tools()
                    .iter()
                    .filter(|tool| tool.causes(&kind.name))
                    .map(|tool| tool.effect_schema(&kind.name));
                let fits: Vec<_> = schemas.map(|schema| field.require_in(&schema)).collect();
                if fits.iter().any(Result::is_ok) { Ok(()) } else { fits.into_iter().collect() }
            }
            ["before" | "after" | "headers", ..] => Ok(()),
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
    for literal in
        matcher.literals().into_iter().filter(|_| EffectKind::built_in(&kind.name).is_some())
    {
        let never =
            |what: &str, help: String| Err(Fault::new(format!("`{literal}` is not {what}"), help));
        match field.leading_names()[..] {
            [name] if let Some(values) = kind.values_of(name) => {
                Fault::require(name, literal, values)?
            }
            ["method"] if literal != literal.to_uppercase() => {
                never("a method", "write it in capitals".into())?
            }
            ["host"] if literal.contains(['*', '/', ':']) || literal != literal.to_lowercase() => {
                never(
                    "a bare, lower-case host",
                    "for a pattern use `matches` or `host_outside`".into(),
                )?;
            }
            ["path"]
                if kind.name == "state_changed"
                    && (!literal.starts_with('/') || literal.contains('*')) =>
            {
                never("a JSON Pointer", "write `/orders/0/status`, or use `matches`".into())?;
            }
            ["path"]
                if kind.name != "state_changed"
                    && (literal != plain_path(literal) || literal.contains('*')) =>
            {
                never(
                    "a plain path",
                    "write it as `notes/plan.md`, with no leading `/`, or use `matches`".into(),
                )?;
            }
            ["path"] if kind.name == "file_read" => {
                Fault::require("file", literal, Vec::from_iter(scope.world.file_paths()))?
            }
            ["path"] if kind.name == "state_changed" => require_state_key(literal, scope.world)?,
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

/// A script may add a key, but can hardly do so without naming it.
fn require_state_key(pointer: &str, world: &Blueprint) -> Result<(), Fault> {
    let key = mock_tools::pointer::steps(pointer).into_iter().next().unwrap_or_default();
    if world
        .tools()
        .iter()
        .filter_map(|tool| tool.script())
        .chain([world.functions.source()])
        .any(|script| script.contains(&key))
    {
        return Ok(());
    }
    Fault::require(
        "key of the state",
        &key,
        Vec::from_iter(world.state().as_object().into_iter().flat_map(|state| state.keys())),
    )
}
