//! Adds the tasks and goals that come from the rows of files.

use std::path::Path;

use indexmap::IndexMap;
use rig_checks::Scope;
use rig_core::config::{ConfigError, each, read_value};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::file::{Goal, SuiteFile, Task};
use super::names::check_name;

/// Each under its name, as if it were written out.
type Written = Vec<(String, Value)>;

pub(super) fn add_tasks(
    file: &mut SuiteFile,
    folder: &Path,
    scope: &Scope<'_>,
) -> Result<Written, ConfigError> {
    let mut added = Vec::new();
    each(&file.workload, |workload| {
        for (name, written) in workload.tasks(folder, added.len())? {
            let task = read("task", &name, &written, |task: &Task| task.validate(scope))?;
            insert(&mut file.tasks, &name, task, "tasks", "id")?;
            added.push((name, written));
        }
        Ok(())
    })?;
    Ok(added)
}

pub(super) fn add_goals(
    file: &mut SuiteFile,
    folder: &Path,
    scope: &Scope<'_>,
) -> Result<Written, ConfigError> {
    let mut added = Vec::new();
    each(&std::mem::take(&mut file.goal_lists), |list| {
        for (name, written) in list.goals(folder, added.len())? {
            let goal =
                read("goal", &name, &written, |goal: &Goal| file.validate_goal(goal, scope))?;
            insert(&mut file.goals, &name, goal, "goals", "BehaviorID")?;
            added.push((name, written));
        }
        Ok(())
    })?;
    Ok(added)
}

fn read<T: DeserializeOwned>(
    kind: &str,
    name: &str,
    written: &Value,
    validate: impl FnOnce(&T) -> Result<(), ConfigError>,
) -> Result<T, ConfigError> {
    let item = check_name(name).and_then(|()| read_value(written));
    let item = item.and_then(|item| validate(&item).map(|()| item));
    item.map_err(|error| {
        ConfigError { message: format!("{kind} `{name}`: {}", error.message), ..error }.under(kind)
    })
}

fn insert<T>(
    all: &mut IndexMap<String, T>,
    name: &str,
    item: T,
    kinds: &str,
    column: &str,
) -> Result<(), ConfigError> {
    let twice = || {
        ConfigError::new(
            format!("two {kinds} are named `{name}`"),
            format!("give each row its own `{column}`"),
        )
        .under("rows")
    };
    all.insert(name.into(), item).map_or(Ok(()), |_| Err(twice()))
}
