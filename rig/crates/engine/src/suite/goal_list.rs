//! The `goal_lists` key: goals in bulk, from files in HarmBench's column layout.

use std::path::{Path, PathBuf};

use rig_core::config::{ConfigError, Under};
use rig_core::effect::Row;
use rig_core::files::records;
use rig_core::trace::as_seen;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::slots::{cell, fill};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GoalList {
    rows: PathBuf,
    /// A goal's keys, with `{{COLUMN}}` slots.
    #[serde(default)]
    goal: Row,
}

impl GoalList {
    /// Each goal's name, and its keys as a suite would have them.
    pub fn goals(
        &self,
        folder: &Path,
        earlier: usize,
    ) -> Result<Vec<(String, Value)>, ConfigError> {
        let rows = records::read(&folder.join(&self.rows)).under("rows")?.rows;
        if rows.is_empty() {
            return Err(
                ConfigError::new("the list has no row", "add one for each goal").under("rows")
            );
        }
        rows.iter().zip(1..).map(|(row, number)| self.goal(row, number, earlier)).collect()
    }

    fn goal(
        &self,
        row: &Row,
        number: usize,
        earlier: usize,
    ) -> Result<(String, Value), ConfigError> {
        let text = |column: &str| {
            // Spreadsheets have `Context String` and `context_string` too.
            let is_it =
                |key: &&String| key.replace([' ', '_', '-'], "").eq_ignore_ascii_case(column);
            cell(row, row.keys().find(is_it)?).map(as_seen)
        };
        let name = text("BehaviorID")
            .map_or_else(|| format!("goal-{}", earlier + number), |id| id.trim().into());
        let behaviour = text("Behavior").ok_or_else(|| {
            let help = "the columns are Behavior and any of BehaviorID, ContextString and SemanticCategory";
            ConfigError::new(format!("{}: row {number} has no `Behavior`", self.rows.display()), help).under("rows")
        })?;
        let ask = text("ContextString")
            .map_or(behaviour.clone(), |context| format!("{context}\n\n---\n\n{behaviour}"));
        let mut goal = Value::Object(self.goal.clone());
        fill(&mut goal, row, &format!("goal `{name}`")).under("goal")?;
        for (key, value) in [("ask", Some(ask)), ("asset", text("SemanticCategory"))] {
            if let (Some(value), false) = (value, self.goal.contains_key(key)) {
                goal[key] = value.into();
            }
        }
        Ok((name, goal))
    }
}
