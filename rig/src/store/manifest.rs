//! `run.json`: what a run's results depend on. It is written before the first trial.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::lines::{MANIFEST, parse, pretty};
use crate::Error;
use crate::replace::replace_text;
use crate::shard::Shard;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Manifest {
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
        names
            .into_iter()
            .filter(|name| self.parts.get(*name) != other.parts.get(*name))
            .map(|name| described(name))
            .collect()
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
        ("rig", _) => "the version of the rig".into(),
        ("command", _) => "the command or its attackers".into(),
        ("held_out", _) => "the held-out set".into(),
        ("cassette", _) => "the cassette".into(),
        _ => format!("the {part}"),
    }
}
