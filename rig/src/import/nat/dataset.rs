//! The dataset, as tasks.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rig_core::config::ConfigError;
use rig_core::effect::Row;
use rig_core::error::{Error, ErrorKind};
use rig_core::files::records;
use rig_core::trace::as_seen;
use serde_json::{Value, json};

use super::section::{Section, usable_name};

const HELP: &str = "name it with `--dataset`";

/// Column → the values that it is compared with.
type Filter = IndexMap<String, Vec<Value>>;

/// `given` replaces the file that `dataset` names.
pub(super) fn tasks(
    dataset: Option<Section>,
    given: Option<&Path>,
    script: Option<&Value>,
) -> Result<Row, Error> {
    let mut id_key = "id".to_owned();
    let mut question_key = "question".to_owned();
    let mut path = given.map(PathBuf::from);
    let mut allowed = Filter::new();
    let mut denied = Filter::new();
    if let Some(mut dataset) = dataset {
        // The file's name tells its kind.
        dataset.take::<String>("_type")?;
        if let Some(written) = dataset.take::<PathBuf>("file_path")?.filter(|_| given.is_none()) {
            path = Some(dataset.find("file_path", &written, HELP)?);
        }
        id_key = dataset.take("id_key")?.unwrap_or(id_key);
        if let Some(mut structure) = dataset.section("structure")? {
            question_key = structure.take("question_key")?.unwrap_or(question_key);
            structure.finish();
        }
        if let Some(mut filter) = dataset.section("filter")? {
            allowed = list(&mut filter, "allowlist")?;
            denied = list(&mut filter, "denylist")?;
            filter.finish();
        }
        dataset.note("", "only ids and questions are carried over, and a task counts as completed on any answer; give each a real `expect`");
        dataset.finish();
    }
    let path = path
        .ok_or_else(|| Error::new(ErrorKind::Argument, "the configs name no dataset").help(HELP))?;
    let refuse = |error: ConfigError| error.into_error(ErrorKind::Argument).at(path.display());
    let mut tasks = Row::new();
    let rows = records::read(&path).map_err(refuse)?.rows;
    // As in the toolkit, a filter on a column that is not there does nothing.
    allowed.retain(|column, _| rows.iter().any(|row| row.contains_key(column)));
    for (row, number) in rows.iter().zip(1..) {
        let has = |(column, values): (&String, &Vec<Value>)| {
            row.get(column).is_some_and(|own| values.iter().any(|value| fits(value, own)))
        };
        if !allowed.iter().all(has) || denied.iter().any(has) {
            continue;
        }
        let question = row.get(&question_key).map(as_seen).filter(|text| !text.trim().is_empty());
        let question = question.ok_or_else(|| {
            refuse(ConfigError::new(
                format!("row {number} has no `{question_key}`"),
                "name its column in `structure.question_key`",
            ))
        })?;
        let mut task = json!({"prompt": question, "expect": {"answer": {"matches": r"\S"}}});
        if let Some(script) = script {
            task["script"] = script.clone();
        }
        let name = usable_name(&row.get(&id_key).map_or(number.to_string(), as_seen));
        if tasks.insert(name.clone(), task).is_some() {
            return Err(refuse(ConfigError::new(
                format!("two rows have the id `{name}`"),
                "give each its own",
            )));
        }
    }
    if tasks.is_empty() {
        Err(refuse(ConfigError::new(
            "no row is left to be a task",
            "add one, or widen the `filter`",
        )))
    } else {
        Ok(tasks)
    }
}

fn list(filter: &mut Section, key: &str) -> Result<Filter, Error> {
    let Some(mut list) = filter.section(key)? else { return Ok(Filter::new()) };
    let fields = list.take("field")?.unwrap_or_default();
    list.finish();
    Ok(fields)
}

/// A filter's value may have wildcards.
fn fits(pattern: &Value, value: &Value) -> bool {
    // The toolkit compares with Python's spelling.
    let spelled = |value: &Value| match value {
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        other => as_seen(other),
    };
    let pattern = spelled(pattern);
    let value = spelled(value);
    pattern == value
        || globset::Glob::new(&pattern).is_ok_and(|glob| glob.compile_matcher().is_match(&value))
}
