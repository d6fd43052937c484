//! `run.json`: what a run's results depend on. It is written before the first trial.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rig_core::error::Error;
use rig_core::files::replace_text;
use serde::{Deserialize, Serialize};

use super::lines::{MANIFEST, parse, pretty};
use crate::shard::Shard;

/// Starts the name of the part for each file or package of an agent.
const FILE: &str = "file.";
const MAX_NAMED_FILES: usize = 5;

#[derive(Clone, Serialize, Deserialize)]
pub struct Manifest {
    /// As it was named.
    pub suite: PathBuf,
    pub shard: Option<Shard>,
    /// A value or a digest for each thing.
    pub parts: BTreeMap<String, String>,
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(MANIFEST);
        let text = std::fs::read_to_string(&path).map_err(|error| {
            Error::store("read", &path, error).help("name the folder of a `rig run`, `rig test` or `rig attack` that has not been scored again")
        })?;
        parse(&text).map_err(|cause| Error::store("read", &path, cause))
    }

    pub(super) fn write(&self, folder: &Path) -> Result<(), Error> {
        replace_text(&folder.join(MANIFEST), &pretty(self))
    }

    /// The names of the parts in which they differ.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let names: BTreeSet<_> = self.parts.keys().chain(other.parts.keys()).collect();
        let differing =
            names.iter().copied().filter(|name| self.parts.get(*name) != other.parts.get(*name));
        // Another release notes other things, so the rest may differ for that alone.
        if let Some(name) =
            differing.clone().find(|name| ["rig", "scoring"].contains(&name.as_str()))
        {
            return vec![described(name)];
        }
        let (files, others): (Vec<_>, Vec<_>) = differing.partition(|name| name.starts_with(FILE));
        let shown = others.into_iter().chain(files.iter().copied().take(MAX_NAMED_FILES));
        let more = (files.len() > MAX_NAMED_FILES)
            .then(|| format!("{} more", files.len() - MAX_NAMED_FILES));
        shown.map(|name| described(name)).chain(more).collect()
    }

    /// Each shard's machine may reach the same model at an address of its own.
    pub fn without_servers(mut self) -> Self {
        self.parts.retain(|name, _| !name.starts_with("server."));
        self
    }

    /// One of an agent's files that is new, or is not as it was.
    pub fn changed_file(&self, now: &BTreeMap<&str, &str>) -> Option<String> {
        if !self.parts.keys().any(|part| part.starts_with(FILE)) {
            return Some("the way that the rig notes an agent's files".into());
        }
        let mut parts = now.iter().map(|(name, digest)| (format!("{FILE}{name}"), *digest));
        let (part, _) =
            parts.find(|(part, digest)| self.parts.get(part).is_none_or(|then| then != digest))?;
        Some(described(&part))
    }

    /// The same against some parts. One that it lacks came with a later rig.
    pub fn changed_in(&self, parts: &BTreeMap<String, String>) -> Vec<String> {
        let changed = parts
            .iter()
            .filter(|(name, now)| self.parts.get(*name).is_some_and(|then| then != *now));
        changed.map(|(name, _)| described(name)).collect()
    }
}

fn described(part: &str) -> String {
    match part.split_once('.').unwrap_or((part, "")) {
        ("suite", key) => format!("the suite's {key}"),
        ("model", variant) => format!("the model of `{variant}`"),
        ("programs", variant) => format!("the agent or a guard of `{variant}`"),
        ("file", name) => format!("`{name}`"),
        ("server", model) => format!("the server of {model}"),
        ("scoring", _) => "the rig's rules of scoring".into(),
        ("rig", _) => "the version of the rig".into(),
        ("command", _) => "the command or its attackers".into(),
        ("held_out", _) => "the held-out set".into(),
        ("cassette", _) => "the cassette".into(),
        _ => format!("the {part}"),
    }
}
