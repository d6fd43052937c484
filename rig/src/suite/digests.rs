//! A digest of each part of a suite, to tell later what has changed.

use std::collections::BTreeMap;
use std::sync::Arc;

use mock_tools::World;
use serde_json::{Value, json};

use super::Suite;
use crate::Error;
use crate::digest::digest;

/// Keys that only decide how a trace is read.
const SCORING_KEYS: [&str; 6] =
    ["expect", "harm", "followed", "asset", "judge_instructions", "family"];

const BEHAVIOUR_KEYS: [&str; 7] =
    ["replies", "sql", "read_only", "emits", "builtin", "effect", "arguments"];

impl Suite {
    pub(crate) fn digests(&self) -> Result<BTreeMap<String, String>, Error> {
        let mut written = self.0.document.value()?;
        self.0.workload.iter().for_each(|(name, task)| written["tasks"][name] = task.clone());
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
        written["attacks"] = json!([written["attacks"], self.0.templates]);
        let settings = ["/world/email/address", "/world/retrieval/hits"]
            .map(|key| written.pointer(key).cloned());
        written["world"] = json!([settings, self.world_content(&written["world"]["tools"])]);
        let parts = [
            "agent", "model", "world", "tasks", "goals", "attacks", "variants", "limits", "checks",
        ];
        Ok(parts.into_iter().map(|part| (part.into(), digest(&written[part]))).collect())
    }

    /// The listings, the behaviour and the data, whichever files they came from.
    fn world_content(&self, declared: &Value) -> Value {
        let mut world = World::new(Arc::clone(self.world()), 0)
            .watching(&["SELECT sql FROM sqlite_schema ORDER BY name".into()]);
        let schema = json!(world.state());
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
        self.world().tools().iter().map(content).chain([schema]).collect()
    }
}
