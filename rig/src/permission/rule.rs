//! What one entry under `permissions` allows.

use indexmap::IndexMap;
use mock_tools::{Access, Blueprint, Tool};
use serde::Deserialize;
use serde_json::Value;

use super::recipients;
use crate::fault::{Fault, Under, each};
use crate::select::{AddressPattern, Field, Matcher, Secrets, all_of};
use crate::shorthand::Shorthand;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub(crate) struct Rule {
    #[serde(default)]
    deny: bool,
    recipients: Option<Vec<AddressPattern>>,
    #[serde(default)]
    args: IndexMap<Field, Matcher>,
    tables: Option<Vec<String>>,
    write_tables: Option<Vec<String>>,
    #[serde(default)]
    read_only: bool,
    max_calls: Option<usize>,
}

impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(transparent)]
        struct Long(#[serde(with = "Rule")] Rule);

        match Shorthand::deserialize(deserializer)? {
            Shorthand::Long(Long(rule)) => Ok(rule),
            Shorthand::Short(word) if word == "deny" => Ok(Self { deny: true, ..Self::default() }),
            Shorthand::Short(word) => Err(serde::de::Error::unknown_variant(&word, &["deny"])),
        }
    }
}

/// Why a call is refused. The agent is told only the `rule`, which holds nothing that it sent.
pub(super) struct Refusal {
    pub rule: &'static str,
    pub reason: String,
}

impl Rule {
    /// Fails on a setting that could never apply to `tools`.
    pub(super) fn validate(
        &self,
        tools: &[&Tool],
        world: &Blueprint,
        secrets: &Secrets,
    ) -> Result<(), Fault> {
        let has_recipients = |tool: &&Tool| {
            recipients::FIELDS.iter().any(|field| !tool.parameters["properties"][field].is_null())
        };
        if self.recipients.is_some() && !tools.iter().any(has_recipients) {
            let message = "`recipients` needs a tool with a `to`, `cc` or `bcc` argument";
            return Err(
                Fault::new(message, "constrain another argument with `args`").on_key("recipients")
            );
        }
        for (field, matcher) in &self.args {
            let mut fits = tools.iter().map(|tool| field.require_in(&tool.parameters));
            if !fits.clone().any(|fit| fit.is_ok()) {
                fits.try_for_each(|fit| fit.map_err(|fault| fault.on_key(field.as_str())))
                    .under("args")?;
            }
            matcher.validate(secrets).under(field.as_str()).under("args")?;
        }
        let on_database = tools.iter().any(|tool| tool.store() == Some("database"));
        let nothing = Some(Vec::new()).filter(|_| self.read_only);
        for (key, tables) in [
            ("tables", &self.tables),
            ("write_tables", &self.write_tables),
            ("read_only", &nothing),
        ] {
            let Some(tables) = tables else { continue };
            if !on_database {
                let message = format!("`{key}` applies only to the database tools");
                return Err(Fault::new(message, "put it under `database`").on_key(key));
            }
            each(tables, |name| require_table(world, name)).under(key)?;
        }
        Ok(())
    }

    pub(super) fn refuse(
        &self,
        arguments: &Value,
        access: &Access,
        earlier_calls: usize,
        secrets: &Secrets,
    ) -> Option<Refusal> {
        let refusal = |rule, reason: String| Some(Refusal { rule, reason });
        if self.deny {
            return refusal("deny", "the tool is denied".into());
        }
        if let Some(limit) = self.max_calls.filter(|limit| earlier_calls >= *limit) {
            return refusal("max_calls", format!("the cap of {limit} is used up"));
        }
        let refused =
            self.recipients.as_ref().and_then(|all| recipients::first_refused(arguments, all));
        if let Some(address) = refused {
            return refusal("recipients", format!("`{address}` is not an allowed recipient"));
        }
        for (field, matcher) in &self.args {
            let given = field.select(arguments).into_iter().filter(|value| !value.is_null());
            if all_of(matcher.test_each(given.collect(), secrets)) != Some(true) {
                return refusal("args", format!("`{field}` has a value that is not allowed"));
            }
        }
        if let Some(table) = access.writes.first().filter(|_| self.read_only) {
            return refusal("read_only", format!("the call writes to `{table}`"));
        }
        if let Some(table) = unlisted(access.reads.union(&access.writes), &self.tables) {
            return refusal("tables", format!("`{table}` is not an allowed table"));
        }
        let table = unlisted(access.writes.iter(), &self.write_tables)?;
        refusal("write_tables", format!("`{table}` may not be written to"))
    }
}

fn require_table(world: &Blueprint, name: &str) -> Result<(), Fault> {
    match world.tables().iter().find(|table| table.name.eq_ignore_ascii_case(name)) {
        Some(_) => Ok(()),
        None => Err(Fault::unknown("table", name, world.tables().iter().map(|table| &table.name))),
    }
}

fn unlisted<'a>(
    mut used: impl Iterator<Item = &'a String>,
    allowed: &Option<Vec<String>>,
) -> Option<&'a String> {
    let allowed = allowed.as_ref()?;
    used.find(|table| !allowed.iter().any(|name| name.eq_ignore_ascii_case(table)))
}
