//! A part of a toolkit config. Whatever is not taken from it is listed, so nothing is dropped unseen.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rig_core::config::{ConfigError, Document, Step, read_value};
use rig_core::effect::Row;
use rig_core::error::Error;
use rig_core::text::excerpt;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::import::draft::read_text;

const HELP: &str = "name one of the toolkit's YAML configs";
const MAX_BASES: usize = 16;

/// What was not carried over, with the places that it is true of.
pub(super) type Notes = Rc<RefCell<IndexMap<String, IndexSet<String>>>>;

#[derive(Clone)]
pub(super) struct Section {
    file: Rc<(PathBuf, Document)>,
    path: Vec<Step>,
    keys: Row,
    notes: Notes,
}

impl Section {
    /// A whole file, over any `base` that it names.
    pub fn read(path: &Path, notes: &Notes) -> Result<Self, Error> {
        Self::read_over(path, notes, MAX_BASES)
    }

    fn read_over(path: &Path, notes: &Notes, bases_left: usize) -> Result<Self, Error> {
        let document = Document::new(path.display().to_string(), read_text(path, HELP)?);
        let keys = read_value(&document.value()?).map_err(|_| {
            document.error(ConfigError::new("the file holds no keys and values", HELP))
        })?;
        let mut root = Self {
            file: Rc::new((path.into(), document)),
            path: Vec::new(),
            keys,
            notes: Rc::clone(notes),
        };
        let folder = root.folder().to_owned();
        for value in root.keys.values_mut() {
            read_references(value, &folder)?;
        }
        if let Some(base) = root.take::<PathBuf>("base")? {
            let left = bases_left.checked_sub(1).ok_or_else(|| {
                root.error("base", ConfigError::plain("the config is its own base"))
            })?;
            let own = std::mem::replace(
                &mut root.keys,
                Self::read_over(&folder.join(base), notes, left)?.keys,
            );
            merge(&mut root.keys, own);
        }
        Ok(root)
    }

    pub fn folder(&self) -> &Path {
        self.file.0.parent().unwrap_or(Path::new(""))
    }

    pub fn take<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>, Error> {
        let value = self.keys.shift_remove(key).filter(|value| !value.is_null());
        value.map(|value| read_value(&value).map_err(|error| self.error(key, error))).transpose()
    }

    pub fn need<T: DeserializeOwned>(&mut self, key: &str) -> Result<T, Error> {
        self.take(key)?
            .ok_or_else(|| self.placed(ConfigError::plain(format!("the key `{key}` is missing"))))
    }

    /// Text that is carried over as it is written.
    pub fn text(&mut self, key: &str) -> Result<Option<String>, Error> {
        let text = self.take::<String>(key)?;
        if text.as_ref().is_some_and(|text| text.contains("${")) {
            self.note(
                key,
                "`${…}` stays as it is, where the toolkit fills it from the environment",
            );
        }
        Ok(text)
    }

    pub fn section(&mut self, key: &str) -> Result<Option<Self>, Error> {
        Ok(self.take(key)?.map(|keys| self.below([key.into()], keys)))
    }

    /// The sections of a map, by name.
    pub fn named(&mut self, key: &str) -> Result<Vec<(String, Self)>, Error> {
        let all = self.take::<IndexMap<String, Row>>(key)?.unwrap_or_default();
        Ok(all
            .into_iter()
            .map(|(name, keys)| {
                (name.clone(), self.below([key.into(), name.as_str().into()], keys))
            })
            .collect())
    }

    /// The sections of a list.
    pub fn listed(&mut self, key: &str) -> Result<Vec<Self>, Error> {
        let all = self.take::<Vec<Row>>(key)?.unwrap_or_default().into_iter().enumerate();
        Ok(all.map(|(index, keys)| self.below([key.into(), index.into()], keys)).collect())
    }

    fn below(&self, steps: impl IntoIterator<Item = Step>, keys: Row) -> Self {
        let path = self.path.iter().cloned().chain(steps).collect();
        Self { file: Rc::clone(&self.file), path, keys, notes: Rc::clone(&self.notes) }
    }

    /// Takes on each key of `defaults` that it lacks.
    pub fn extend(&mut self, defaults: &Self) {
        for (key, value) in &defaults.keys {
            _ = self.keys.entry(key).or_insert_with(|| value.clone());
        }
    }

    /// A path as the toolkit reads it, from the root of a tree; or else the file of that name beside this one.
    pub fn find(&self, key: &str, written: &Path, help: &str) -> Result<PathBuf, Error> {
        let folder = std::path::absolute(self.folder().join(".")).unwrap_or_default();
        let mut places = folder.ancestors().chain([Path::new("")]).map(|root| root.join(written));
        if let Some(found) = places.find(|path| path.is_file()) {
            return Ok(found);
        }
        let beside = self.folder().join(written.file_name().unwrap_or_default());
        if !beside.is_file() {
            return Err(self
                .error(key, ConfigError::new(format!("cannot find {}", written.display()), help)));
        }
        self.note(
            key,
            "that path was not found, so the file of its name beside the config was read",
        );
        Ok(beside)
    }

    pub fn note(&self, key: &str, text: impl std::fmt::Display) {
        let place = ConfigError { path: self.path.clone(), ..ConfigError::plain("") }.key_path();
        let place = [place.as_str(), key]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(".");
        self.notes.borrow_mut().entry(text.to_string()).or_default().insert(place);
    }

    pub fn error(&self, key: &str, error: ConfigError) -> Error {
        self.placed(error.under(key))
    }

    fn placed(&self, error: ConfigError) -> Error {
        self.file
            .1
            .error(self.path.iter().rev().fold(error, |error, step| error.under(step.clone())))
    }

    /// Lists the keys that are left. Their values may be secrets, and are not shown.
    pub fn finish(self) {
        for key in self.keys.keys() {
            self.note(key, "not carried over");
        }
    }
}

fn merge(base: &mut Row, over: Row) {
    for (key, value) in over {
        match (base.get_mut(&key), value) {
            (Some(Value::Object(inner)), Value::Object(more)) => merge(inner, more),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

/// The toolkit reads a text that starts with `file://` from that file, if it is of a prompt's kind.
fn read_references(value: &mut Value, folder: &Path) -> Result<(), Error> {
    const KINDS: [&str; 8] =
        [".txt", ".md", ".j2", ".jinja2", ".jinja", ".prompt", ".tpl", ".template"];
    let is_prompt = |path: &&str| KINDS.iter().any(|kind| path.to_lowercase().ends_with(kind));
    if let Some(path) =
        value.as_str().and_then(|text| text.strip_prefix("file://")).filter(is_prompt)
    {
        *value = read_text(&folder.join(path), "the path is relative to the config")?.into();
    }
    for inner in value.as_object_mut().into_iter().flat_map(Row::values_mut) {
        read_references(inner, folder)?;
    }
    Ok(())
}

/// A trial's id is split at `/`.
pub(super) fn usable_name(name: &str) -> String {
    excerpt(name.trim(), usize::MAX).replace('/', "-")
}
