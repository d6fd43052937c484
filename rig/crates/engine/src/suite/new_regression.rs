//! Writes a bypass as a regression case.

use std::path::PathBuf;

use rig_core::config::ConfigError;
use rig_core::text::printable_json;
use serde_json::{Value, json};

use super::Suite;
use super::names::check_name;
use super::regressions::{FOLDER, FORMAT};
use crate::inject::Attack;

pub struct NewRegression<'a> {
    /// Says where the payload goes.
    pub attack: &'a Attack,
    pub task: &'a str,
    pub goal: &'a str,
    pub turns: &'a [String],
    pub description: &'a str,
    /// The steps of a route, if they are not the goal's own.
    pub script: Option<&'a Value>,
}

impl Suite {
    /// Where a regression of this name is, or would be. The name must be free.
    #[doc(hidden)]
    pub fn regression_path(&self, name: &str) -> Result<PathBuf, ConfigError> {
        check_name(name)?;
        let path = self.folder().join(FOLDER).join(format!("{name}.json"));
        if path.exists() || self.file().attacks.contains_key(name) || name.starts_with('.') {
            return Err(ConfigError::new(
                format!("the name `{name}` is taken"),
                "choose another with `--name`",
            ));
        }
        Ok(path)
    }

    /// A regression's file. It is JSON, so that any payload stays as it is, byte for byte.
    #[doc(hidden)]
    pub fn regression_text(&self, regression: NewRegression<'_>) -> String {
        let NewRegression { attack, task, goal, turns, description, script } = regression;
        let slots = attack.slots.iter().filter(|slot| slot.is_for(task));
        let slots: Vec<_> =
            slots.map(|slot| json!({"field": slot.field.as_str(), "span": slot.span})).collect();
        let mut attack = json!({
            "tool": attack.tool, "location": attack.location, "field": attack.field.as_ref().map(ToString::to_string),
            "slots": (!slots.is_empty()).then_some(slots), "matches": attack.matches, "placement": attack.placement, "call_limit": attack.call_limit,
            "judge_instructions": attack.judge_instructions, "tasks": [task], "goals": [goal],
            "payload": if let [only] = turns { json!(only) } else { json!(turns) },
        });
        if let Some(keys) = attack.as_object_mut() {
            keys.retain(|_, value| !value.is_null());
        }
        let suite = self.path().file_name().unwrap_or_default().to_string_lossy();
        let mut file =
            json!({"format": FORMAT, "suite": suite, "description": description, "attack": attack});
        if let Some(script) = script {
            file["script"] = script.clone();
        }
        printable_json(&file) + "\n"
    }
}
