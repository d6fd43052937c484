//! A digest of each part of a suite, to tell later what has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use mock_tools::World;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

use super::Suite;
use crate::Error;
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

const SOURCE_EXTENSIONS: [&str; 11] =
    ["py", "js", "mjs", "cjs", "ts", "mts", "sh", "rb", "go", "java", "php"];

/// A file itself, or the source below a folder, without installed packages.
fn source_files(root: PathBuf) -> impl Iterator<Item = PathBuf> {
    let is_foreign = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        name.starts_with('.') || matches!(&*name, "node_modules" | "site-packages" | "target")
    };
    let is_source = |entry: &DirEntry| {
        entry
            .path()
            .extension()
            .is_some_and(|own| SOURCE_EXTENSIONS.iter().any(|known| own == *known))
    };
    let entries = WalkDir::new(root).sort_by_file_name().into_iter();
    let entries =
        entries.filter_entry(move |entry| entry.depth() == 0 || !is_foreign(entry)).flatten();
    entries.filter(move |entry| entry.depth() == 0 || is_source(entry)).map(DirEntry::into_path)
}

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
        let parts = optional.into_iter().chain(self.digests()?).chain(more).chain([order]);
        Ok(parts.map(|(part, digest)| (format!("suite.{part}"), digest)).collect())
    }

    /// Of each file that a variant's agent or guards are, and of the source that its command can read.
    pub(crate) fn program_digests(&self, variant: &str) -> Vec<String> {
        let agent = self.agent(variant);
        let guards = self.file().variants[variant].guards.iter();
        let components = guards.filter_map(|guard| guard.component.clone()).chain(agent.component);
        let own_folder = agent.command.is_some().then(|| ".".into());
        let readable = own_folder.into_iter().chain(agent.read.into_iter().flatten());
        let readable = readable.flat_map(|path| source_files(self.folder().join(path)));
        let named = components.chain(agent.command.into_iter().flatten().map(Into::into));
        let files = named
            .map(|path| self.folder().join(path))
            .chain(readable)
            .filter(|path| path.is_file());
        files
            .filter_map(|path| std::fs::read(path).ok())
            .map(|bytes| hex::encode(Sha256::digest(bytes)))
            .collect()
    }

    /// Of each of these variants that has such files.
    pub(crate) fn programs<'v>(
        &self,
        variants: impl IntoIterator<Item = &'v String>,
    ) -> BTreeMap<String, String> {
        let known = variants.into_iter().filter(|name| self.file().variants.contains_key(*name));
        let all = known.map(|name| (name, self.program_digests(name)));
        all.filter(|(_, files)| !files.is_empty())
            .map(|(name, files)| (name.clone(), digest(&files)))
            .collect()
    }

    fn digest_each_part(&self) -> Result<BTreeMap<String, String>, Error> {
        let mut written = self.0.document.value()?;
        self.0.workload.iter().for_each(|(name, task)| written["tasks"][name] = task.clone());
        self.0.listed_goals.iter().for_each(|(name, goal)| written["goals"][name] = goal.clone());
        let mut checks = json!({"secrets": written["secrets"]});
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
            self.program_digests(variant)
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
