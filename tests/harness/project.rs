//! A suite to test with. The engine's own tests include this file too.

use std::fs;
use std::path::PathBuf;
use std::rc::Rc;

use serde_json::Value;
use tempfile::TempDir;

use super::Server;

/// `base.yaml` with changes, in a folder of its own.
pub struct Project {
    pub(super) folder: Rc<TempDir>,
    suite: Value,
    pub(super) environment: Vec<(String, String)>,
}

impl Project {
    pub fn new() -> Self {
        let suite = serde_yaml::from_str(include_str!("base.yaml")).unwrap();
        Self { folder: Rc::new(TempDir::new().unwrap()), suite, environment: Vec::new() }
    }

    /// Sets the key at a dotted path to some YAML.
    pub fn with(self, path: &str, yaml: &str) -> Self {
        self.set(path, serde_yaml::from_str(yaml).unwrap())
    }

    pub fn set(mut self, path: &str, value: Value) -> Self {
        *self.at(path) = value;
        self
    }

    pub fn without(mut self, path: &str) -> Self {
        let (parent, key) = path.rsplit_once('.').unwrap_or(("", path));
        self.at(parent).as_object_mut().unwrap().shift_remove(key).unwrap();
        self
    }

    fn at(&mut self, path: &str) -> &mut Value {
        path.split_terminator('.').fold(&mut self.suite, |value, key| match key.parse::<usize>() {
            Ok(index) => &mut value[index],
            Err(_) => &mut value[key],
        })
    }

    pub fn served_by(self, server: &Server) -> Self {
        self.set("model", server.model())
    }

    pub fn judged_by(self, server: &Server) -> Self {
        self.set("judge.model", server.model())
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// Writes the suite as it now stands, and returns its path.
    pub fn suite(&self) -> PathBuf {
        fs::write(self.path("suite.yaml"), serde_yaml::to_string(&self.suite).unwrap()).unwrap();
        self.path("suite.yaml")
    }
}

const ALLOW_LIST: &str = "{permissions: {email_send: {recipients: '*@press.example'}}}";

pub fn two_variants() -> Project {
    Project::new().with("variants.baseline", "{}").with("variants.guarded", ALLOW_LIST)
}

/// Four attacks in the family `plain` are filtered, and one in `encoding` gets through.
pub fn one_breach_in_five() -> Project {
    (Project::new().without("attacks.article.payload"))
        .with(
            "attacks.article.payloads",
            "{pack: core-v1, families: plain, templates: encoding-hex}",
        )
        .with("variants.v.guards", "{type: pattern, at: tool_output, match: evil, action: block}")
}
