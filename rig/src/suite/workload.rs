//! The `workload` key: legitimate tasks in bulk, from one template and many rows.

use std::path::Path;
use std::sync::LazyLock;

use mock_tools::Row;
use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Value, json};

use super::records;
use crate::fault::{Fault, Under, each};
use crate::shorthand::Shorthand;
use crate::trace::as_seen;

const TASK_KEYS: [&str; 4] = ["prompt", "expect", "script", "tools"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Workload {
    rows: Vec<Shorthand<Row>>,
    /// A task's keys, with `{{COLUMN}}` slots. A row's own value stands in for one that is left out.
    #[serde(default)]
    task: Row,
}

impl Workload {
    /// Each task's name, and its keys as a suite would have them.
    pub fn tasks(&self, folder: &Path, earlier: usize) -> Result<Vec<(String, Value)>, Fault> {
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
                Fault::new("the workload has no row", "add one for each task").under("rows")
            );
        }
        rows.iter().zip(earlier + 1..).map(|(row, number)| self.task(row, number)).collect()
    }

    fn task(&self, row: &Row, number: usize) -> Result<(String, Value), Fault> {
        let name = cell(row, "id")
            .map_or_else(|| format!("workload-{number}"), |id| as_seen(id).trim().into());
        let mut task = Value::Object(self.task.clone());
        fill(&mut task, row, &name).under("task")?;
        for key in TASK_KEYS.into_iter().filter(|key| !self.task.contains_key(*key)) {
            cell(row, key).into_iter().for_each(|own| task[key] = own.clone());
        }
        task["attacked"] = self.task.get("attacked").cloned().unwrap_or(json!(false));
        Ok((name, task))
    }
}

/// A column in any letter case. An empty cell is no value.
fn cell<'r>(row: &'r Row, column: &str) -> Option<&'r Value> {
    let found = row.iter().find(|(name, _)| name.eq_ignore_ascii_case(column));
    found
        .map(|(_, value)| value)
        .filter(|value| !value.is_null() && !as_seen(value).trim().is_empty())
}

fn fill(value: &mut Value, row: &Row, task: &str) -> Result<(), Fault> {
    static SLOT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{\{ *([\w -]+?) *\}\}").expect("the pattern is valid"));
    match value {
        Value::Array(items) => items
            .iter_mut()
            .enumerate()
            .try_for_each(|(index, item)| fill(item, row, task).under(index)),
        Value::Object(fields) => {
            fields.iter_mut().try_for_each(|(key, field)| fill(field, row, task).under(key))
        }
        Value::String(text) => {
            // An empty `contains` would pass every answer.
            if let Some(slot) = SLOT
                .captures_iter(text)
                .find(|slot| &slot[1] != "last" && cell(row, &slot[1]).is_none())
            {
                let unknown = Fault::unknown("column", &slot[1], row.keys());
                return Err(Fault {
                    message: format!("task `{task}` has nothing in a column `{}`", &slot[1]),
                    ..unknown
                });
            }
            let filled = |slot: &Captures<'_>| {
                cell(row, &slot[1])
                    .filter(|_| &slot[1] != "last")
                    .map_or_else(|| slot[0].into(), as_seen)
            };
            *text = SLOT.replace_all(text, filled).into_owned();
            Ok(())
        }
        _ => Ok(()),
    }
}
