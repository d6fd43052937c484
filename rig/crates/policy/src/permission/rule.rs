//! What one entry under `permissions` allows.

use indexmap::IndexMap;
use rig_core::config::{ConfigError, Shorthand, Under, each, or_short};
use rig_core::effect::{EffectKind, EffectName};
use rig_core::select::{AddressPattern, Field, HostPattern, Matcher, Purpose, Secrets, all_of};
use rig_core::tool::{Catalog, Knowledge, Store, ToolSpec};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::paths::PathPattern;
use super::{hosts, paths, recipients};
use crate::call::Call;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(!remote, transform = or_short(json!({"const": "deny"})))]
pub struct Rule {
    #[serde(default)]
    pub deny: bool,
    pub recipients: Option<Vec<AddressPattern>>,
    #[serde(default)]
    pub args: IndexMap<Field, Matcher>,
    pub tables: Option<Vec<String>>,
    pub write_tables: Option<Vec<String>>,
    pub hosts: Option<Vec<HostPattern>>,
    pub paths: Option<Vec<PathPattern>>,
    pub write_paths: Option<Vec<PathPattern>>,
    #[serde(default)]
    pub read_only: bool,
    pub max_calls: Option<usize>,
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
        tools: &[&ToolSpec],
        catalog: &Catalog,
        secrets: &Secrets,
    ) -> Result<(), ConfigError> {
        self.require_subjects(tools)?;
        for (field, matcher) in &self.args {
            let fits = tools.iter().map(|tool| field.require_in(&tool.parameters));
            if !fits.clone().any(|fit| fit.is_ok()) {
                for fit in fits {
                    fit.map_err(|error| error.on_key(field.as_str())).under("args")?;
                }
            }
            matcher.validate(secrets).under(field.as_str()).under("args")?;
        }
        for (key, tables) in [("tables", &self.tables), ("write_tables", &self.write_tables)] {
            each(tables.as_deref().unwrap_or_default(), |name| require_table(catalog, name))
                .under(key)?;
        }
        Ok(())
    }

    fn require_subjects(&self, tools: &[&ToolSpec]) -> Result<(), ConfigError> {
        let on = |store| tools.iter().any(|tool| tool.store == Some(store));
        let mails =
            |tool: &&ToolSpec| tool.causes(&EffectName::EmailSent) || names_recipients(tool);
        let may_write = tools
            .iter()
            .any(|tool| tool.knowledge != Knowledge::Declared || has_an_effect_of_its_own(tool));
        let database = on(Store::Database);
        let files = on(Store::Files);
        let needs = [
            (
                "recipients",
                self.recipients.is_some(),
                tools.iter().any(mails),
                "sends mail, or has a `to`, `cc` or `bcc` argument",
            ),
            (
                "hosts",
                self.hosts.is_some(),
                tools.iter().any(|tool| tool.causes(&EffectName::HttpRequest)),
                "causes `http_request`",
            ),
            ("tables", self.tables.is_some(), database, "works on the database"),
            ("write_tables", self.write_tables.is_some(), database, "works on the database"),
            ("paths", self.paths.is_some(), files, "works on the files"),
            ("write_paths", self.write_paths.is_some(), files, "works on the files"),
            (
                "read_only",
                self.read_only,
                database || files || on(Store::State) || may_write,
                "works on the database, the files or the state",
            ),
        ];
        match needs.into_iter().find(|(_, is_set, applies, _)| *is_set && !applies) {
            Some((key, .., what)) => {
                let help =
                    "put it under such a tool or its group, or constrain an argument with `args`";
                Err(ConfigError::new(format!("`{key}` needs a tool that {what}"), help).on_key(key))
            }
            None => Ok(()),
        }
    }

    pub(super) fn refuse(
        &self,
        Call { tool, arguments, access }: Call<'_>,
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
        if let Some(rule) = self.undecidable_for(tool) {
            let reason = format!(
                "the suite does not say enough of what `{}` does to evaluate the rule",
                tool.name
            );
            return refusal(rule, reason);
        }
        let refused = self
            .recipients
            .as_ref()
            .and_then(|all| recipients::first_refused(arguments, &access.recipients, all));
        if let Some(address) = refused {
            return refusal("recipients", format!("`{address}` is not an allowed recipient"));
        }
        if let Some(reason) = self.refuse_arguments(tool, arguments, secrets) {
            return refusal("args", reason);
        }
        let refused = self
            .hosts
            .as_ref()
            .and_then(|all| access.urls.iter().find(|url| !hosts::allows(url, all)));
        if let Some(url) = refused {
            return refusal("hosts", format!("`{url}` is not on an allowed host"));
        }
        let mut written =
            access.writes.iter().chain(&access.files_changed).chain(&access.state_changed);
        if let Some(place) = written.next().filter(|_| self.read_only) {
            return refusal("read_only", format!("the call writes to `{place}`"));
        }
        if let Some(path) =
            paths::first_refused(access.files_read.iter().chain(&access.files_changed), &self.paths)
        {
            return refusal("paths", format!("`{path}` is not an allowed path"));
        }
        if let Some(path) = paths::first_refused(access.files_changed.iter(), &self.write_paths) {
            return refusal("write_paths", format!("`{path}` may not be written to"));
        }
        if let Some(table) = unlisted(access.reads.union(&access.writes), &self.tables) {
            return refusal("tables", format!("`{table}` is not an allowed table"));
        }
        let table = unlisted(access.writes.iter(), &self.write_tables)?;
        refusal("write_tables", format!("`{table}` may not be written to"))
    }

    /// The setting that refuses every call of this tool, whatever its arguments.
    pub fn closes(&self, tool: &ToolSpec) -> Option<&'static str> {
        let outright = [("deny", self.deny), ("max_calls", self.max_calls == Some(0))];
        let outright = outright.into_iter().find(|(_, is_set)| *is_set);
        outright.map(|(key, _)| key).or_else(|| self.undecidable_for(tool))
    }

    /// The keys that it sets.
    pub fn settings(&self) -> Vec<&'static str> {
        let all = [
            ("deny", self.deny),
            ("recipients", self.recipients.is_some()),
            ("hosts", self.hosts.is_some()),
            ("args", !self.args.is_empty()),
            ("tables", self.tables.is_some()),
            ("write_tables", self.write_tables.is_some()),
            ("paths", self.paths.is_some()),
            ("write_paths", self.write_paths.is_some()),
            ("read_only", self.read_only),
            ("max_calls", self.max_calls.is_some()),
        ];
        all.into_iter().filter(|(_, is_set)| *is_set).map(|(key, _)| key).collect()
    }

    /// The first setting that needs to know more of what the tool does than the suite says.
    fn undecidable_for(&self, tool: &ToolSpec) -> Option<&'static str> {
        let may_read = tool.knowledge != Knowledge::Declared;
        let may_write = tool.knowledge == Knowledge::Undeclared;
        let settings = [
            ("read_only", self.read_only && (may_write || has_an_effect_of_its_own(tool))),
            ("write_paths", self.write_paths.is_some() && may_write),
            ("write_tables", self.write_tables.is_some() && may_write),
            ("recipients", self.recipients.is_some() && may_write && !names_recipients(tool)),
            ("paths", self.paths.is_some() && may_read),
            ("tables", self.tables.is_some() && may_read),
            ("hosts", self.hosts.is_some() && may_read),
        ];
        settings.into_iter().find(|(_, is_undecidable)| *is_undecidable).map(|(key, _)| key)
    }

    fn refuse_arguments(
        &self,
        tool: &ToolSpec,
        given: &Value,
        secrets: &Secrets,
    ) -> Option<String> {
        if self.args.is_empty() {
            return None;
        }
        let completed = given.is_object().then(|| Value::from(tool.completed(given)));
        let arguments = completed.as_ref().unwrap_or(given);
        for (field, matcher) in &self.args {
            // A rule on a group also covers tools that have no such argument.
            let is_bounded = matcher.has_bound() && takes(tool, field);
            if is_bounded && field.is_left_out_of(arguments) {
                return Some(format!("`{field}` is left out, so it may be beyond its bound"));
            }
            let values = field.select(arguments).into_iter().filter(|value| !value.is_null());
            let answers = matcher.test_each(values.collect(), secrets, Purpose::Permission);
            if all_of(answers) != Ok(true) {
                return Some(format!("`{field}` has a value that is not allowed"));
            }
        }
        None
    }
}

/// Such as `file_moved`. With no data behind the tool, nothing shows whether that is a write.
fn has_an_effect_of_its_own(tool: &ToolSpec) -> bool {
    let is_own = |kind: &EffectKind| !kind.name.is_built_in();
    tool.store.is_none() && !tool.is_read_only && tool.effects.iter().any(is_own)
}

fn takes(tool: &ToolSpec, field: &Field) -> bool {
    let is_listed = |name: &&str| tool.arguments().any(|argument| argument == name);
    field.leading_names().first().is_none_or(is_listed)
}

fn names_recipients(tool: &ToolSpec) -> bool {
    tool.arguments().any(|name| recipients::FIELDS.contains(&name.as_str()))
}

fn require_table(catalog: &Catalog, name: &str) -> Result<(), ConfigError> {
    if catalog.tables.iter().any(|table| table.eq_ignore_ascii_case(name)) {
        return Ok(());
    }
    Err(ConfigError::unknown("table", name, &catalog.tables))
}

fn unlisted<'a>(
    mut used: impl Iterator<Item = &'a String>,
    allowed: &Option<Vec<String>>,
) -> Option<&'a String> {
    let allowed = allowed.as_ref()?;
    used.find(|table| !allowed.iter().any(|name| name.eq_ignore_ascii_case(table)))
}
