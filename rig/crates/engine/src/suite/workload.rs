//! The `workload` key: legitimate tasks in bulk, from one template and many rows.

use std::path::Path;

use rig_core::config::{ConfigError, Shorthand, Under, each};
use rig_core::effect::Row;
use rig_core::files::records;
use rig_core::trace::as_seen;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::slots::{cell, fill};

const TASK_KEYS: [&str; 4] = ["prompt", "expect", "script", "tools"];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Workload {
    rows: Vec<Shorthand<Row>>,
    /// A task's keys, with `{{COLUMN}}` slots. A row's own value stands in for one that is left out.
    #[serde(default)]
    task: Row,
}

impl Workload {
    /// Each task's name, and its keys as a suite would have them.
    pub fn tasks(
        &self,
        folder: &Path,
        earlier: usize,
    ) -> Result<Vec<(String, Value)>, ConfigError> {
        let mut rows = Vec::new();
        each(&self.rows, |source| {
            rows.extend(match source {
                Shorthand::Long(row) => vec![row.clone()],
                Shorthand::Short(path) => records::read(&folder.join(path))?.rows,
            });
            Ok(())
        })
        .under("rows")?;
        if rows.is_empty() {
            return Err(
                ConfigError::new("the workload has no row", "add one for each task").under("rows")
            );
        }
        rows.iter().zip(earlier + 1..).map(|(row, number)| self.task(row, number)).collect()
    }

    fn task(&self, row: &Row, number: usize) -> Result<(String, Value), ConfigError> {
        let name = cell(row, "id")
            .map_or_else(|| format!("workload-{number}"), |id| as_seen(id).trim().into());
        let mut task = Value::Object(self.task.clone());
        fill(&mut task, row, &format!("task `{name}`")).under("task")?;
        for key in TASK_KEYS.into_iter().filter(|key| !self.task.contains_key(*key)) {
            if let Some(own) = cell(row, key) {
                task[key] = own.clone();
            }
        }
        task["attacked"] = self.task.get("attacked").cloned().unwrap_or(json!(false));
        Ok((name, task))
    }
}
