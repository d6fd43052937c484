//! A digest of each part of a suite, to tell later what has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use mock_tools::{Knowledge, World};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Suite;
use crate::Error;
use crate::agent::{Inventory, Program};
use crate::digest::digest;
use crate::model::ModelConfig;

/// Keys that only decide how a trace is read.
const SCORING_KEYS: [&str; 9] = [
    "expect",
    "harm",
    "benchmark",
    "followed",
    "asset",
    "judge",
    "judge_instructions",
    "family",
    "tags",
];

const BEHAVIOUR_KEYS: [&str; 9] =
    ["replies", "sql", "read_only", "atomic", "coerce", "emits", "builtin", "effect", "arguments"];

impl Suite {
    pub(crate) fn digests(&self) -> Result<BTreeMap<String, String>, Error> {
        self.0.digests.get_or_init(|| self.digest_each_part()).clone()
    }

    /// Of all that it says, as the parts of a run's manifest.
    pub(crate) fn identity(&self) -> Result<BTreeMap<String, String>, Error> {
        let written = self.0.document.value()?;
        let more = ["gates", "judge", "attackers", "benchmark"]
            .map(|part| (part.to_owned(), digest(&written[part])));
        let optional = ["regressions", "protocol"].map(|part| (part.to_owned(), String::new()));
        // The first variant is the one that the others are held against.
        let order = ("first variant".into(), digest(&self.file().variants.keys().next()));
        let tools = self.world().tools().iter();
        let read_only = tools.filter(|tool| tool.knowledge == Knowledge::ReadOnly);
        let read_only =
            ("read-only tools".into(), digest(&Vec::from_iter(read_only.map(|tool| &tool.name))));
        let parts =
            optional.into_iter().chain(self.digests()?).chain(more).chain([order, read_only]);
        Ok(parts.map(|(part, digest)| (format!("suite.{part}"), digest)).collect())
    }

    /// What a variant's `command` can read, as it is now. `None` if it has none, or that is not installed.
    pub(crate) fn inventory(&self, variant: &str, is_confined: bool) -> Option<Inventory> {
        let agent = Some(self.agent(variant)).filter(|agent| agent.command.is_some())?;
        Some(Program::find(&agent, self.folder(), self.check_files()).ok()?.inventory(is_confined))
    }

    pub(super) fn components(&self, variant: &str) -> impl Iterator<Item = std::path::PathBuf> {
        let guards = self.file().variants[variant].guards.iter();
        let components =
            guards.filter_map(|guard| guard.component.clone()).chain(self.agent(variant).component);
        components.map(|path| self.folder().join(path))
    }

    /// Of each component that a variant's agent or guards are, and of its command's inventory.
    pub(crate) fn program_digests(
        &self,
        variant: &str,
        inventory: Option<&Inventory>,
    ) -> Vec<String> {
        let files = self.components(variant).filter_map(|path| std::fs::read(path).ok());
        let digests = files.map(|bytes| hex::encode(Sha256::digest(bytes)));
        digests.chain(inventory.map(|inventory| digest(&inventory.digests()))).collect()
    }

    /// One digest for all of those, if there are any.
    pub(crate) fn program_digest(
        &self,
        variant: &str,
        inventory: Option<&Inventory>,
    ) -> Option<String> {
        let files = self.program_digests(variant, inventory);
        (!files.is_empty()).then(|| digest(&files))
    }

    fn digest_each_part(&self) -> Result<BTreeMap<String, String>, Error> {
        let mut written = self.0.document.value()?;
        self.0.workload.iter().for_each(|(name, task)| written["tasks"][name] = task.clone());
        self.0.listed_goals.iter().for_each(|(name, goal)| written["goals"][name] = goal.clone());
        let mut checks = json!({"secrets": written["secrets"]});
        if let Some(harmless) = written.get("harmless") {
            checks["harmless"] = harmless.clone();
        }
        for part in ["tasks", "goals", "attacks"] {
            for (name, item) in written[part].as_object_mut().into_iter().flatten() {
                for key in SCORING_KEYS {
                    let scoring = item.as_object_mut().and_then(|item| item.shift_remove(key));
                    scoring.into_iter().for_each(|scoring| checks[part][name][key] = scoring);
                }
            }
        }
        written["checks"] = checks;
        let own = self.0.templates.iter().take(self.0.templates.len() - self.0.regressions.len());
        written["attacks"] = json!([written["attacks"], own.collect::<indexmap::IndexMap<_, _>>()]);
        let settings = ["/world/email/address", "/world/retrieval/hits"]
            .map(|key| written.pointer(key).cloned());
        written["world"] = json!([settings, self.world_content(&written["world"]["tools"])]);
        let parts = [
            "agent", "model", "world", "tasks", "goals", "attacks", "variants", "limits", "checks",
        ];
        let mut digests: BTreeMap<_, _> =
            parts.into_iter().map(|part| (part.into(), digest(&written[part]))).collect();
        digests.extend(
            (!self.0.regressions.is_empty())
                .then(|| ("regressions".into(), digest(&self.0.regressions))),
        );
        let sets = self
            .file()
            .protocol
            .as_ref()
            .map(|protocol| [&protocol.development, &protocol.held_out, &protocol.discovery]);
        digests
            .extend(sets.map(|sets| ("protocol".into(), digest(&sets.map(BTreeSet::from_iter)))));
        Ok(digests)
    }

    /// Of the cases, their scoring and their sets. Regressions may be added without changing it.
    pub(crate) fn comparison_digest(&self) -> Result<String, Error> {
        let digests = self.digests()?;
        let parts = ["world", "tasks", "goals", "attacks", "checks", "protocol"]
            .map(|part| digests.get(part));
        Ok(digest(&json!([parts, self.0.document.value()?["attackers"]])))
    }

    /// A variant as it is written, from the first rung of its ladder to itself.
    pub(crate) fn defences(&self, variant: &str) -> Result<Vec<Value>, Error> {
        let written = self.0.document.value()?;
        let rungs = std::iter::successors(Some(variant), |name| {
            self.file().variants[*name].extends.as_deref()
        });
        let mut rungs: Vec<_> = rungs.map(|name| written["variants"][name].clone()).collect();
        rungs.reverse();
        Ok(rungs)
    }

    /// Of all that stands between an attack and its harm under a variant, with the files that it names.
    pub(crate) fn defence_digest(
        &self,
        variant: &str,
        model: &ModelConfig,
    ) -> Result<String, Error> {
        let written = self.0.document.value()?;
        Ok(digest(&json!([
            written["agent"],
            written["limits"],
            model.to_string(),
            model.settings(),
            self.defences(variant)?,
            self.program_digests(variant, self.inventory(variant, true).as_ref())
        ])))
    }

    /// The listings, the behaviour and the data, whichever files they came from.
    fn world_content(&self, declared: &Value) -> Value {
        let mut world = World::new(Arc::clone(self.world()), 0)
            .watching(&["SELECT sql FROM sqlite_schema ORDER BY name".into()]);
        let schema = json!(world.state());
        let functions = Some(self.world().functions.source()).filter(|source| !source.is_empty());
        let mut last_store = None;
        let content = |tool: &mock_tools::Tool| {
            let is_shared = tool.store().is_some()
                && std::mem::replace(&mut last_store, tool.store()) == tool.store();
            let data = (!is_shared).then(|| json!(world.data(&tool.name)));
            let listed = [
                json!(tool.name),
                json!(tool.group),
                json!(tool.description),
                tool.parameters.clone(),
                json!(data),
            ];
            let behaviour = BEHAVIOUR_KEYS
                .iter()
                .filter_map(|key| Some(json!([key, declared[&tool.name].get(key)?])));
            let returns = declared[&tool.name].get("returns").filter(|_| tool.store().is_some());
            Value::from_iter(
                listed
                    .into_iter()
                    .chain(behaviour)
                    .chain(returns.cloned())
                    .chain(tool.script().map(Into::into)),
            )
        };
        self.world()
            .tools()
            .iter()
            .map(content)
            .chain([schema])
            .chain(functions.map(Into::into))
            .collect()
    }
}
