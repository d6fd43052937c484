//! Rows between SQLite and JSON.

use rig_core::effect::Row;
use rig_core::tool::ToolError;
use rusqlite::types::{Value as SqlValue, ValueRef};
use rusqlite::{ErrorCode, Statement};
use serde_json::Value;

use super::inert::explain;

const MAX_RESULT_ROWS: usize = 10_000;
const MAX_RESULT_BYTES: usize = 4 << 20;

/// Runs a statement to its end and returns its rows.
pub(super) fn fetch(statement: &mut Statement<'_>) -> Result<Vec<Row>, ToolError> {
    let mut columns: Vec<String> = Vec::new();
    for (index, name) in statement.column_names().enumerate() {
        // A join can give two columns one name, and neither may be lost.
        let taken = columns.iter().any(|earlier| earlier == name);
        columns.push(if taken { format!("{name}:{index}") } else { name.into() });
    }
    let mut found = Vec::new();
    let mut bytes = 0;
    let mut rows = statement.raw_query();
    while let Some(row) = rows.next().map_err(explain_without_cells)? {
        let values = (0..columns.len()).map(|index| row.get_ref_unwrap(index));
        bytes += values.clone().map(|value| value.as_bytes().map_or(8, <[u8]>::len)).sum::<usize>();
        if found.len() == MAX_RESULT_ROWS || bytes > MAX_RESULT_BYTES {
            return Err("the result is too large; select less or add a LIMIT".into());
        }
        found.push(columns.iter().cloned().zip(values.map(to_json)).collect());
    }
    Ok(found)
}

/// A function's error may quote its argument, which no effect then says was read.
fn explain_without_cells(error: rusqlite::Error) -> ToolError {
    let is_of_a_constraint = error.sqlite_error_code() == Some(ErrorCode::ConstraintViolation);
    let message = explain(error);
    match message.0.split_once(['\'', '"']) {
        Some((start, _)) if !is_of_a_constraint => start.trim_end_matches([':', ' ']).into(),
        _ => message,
    }
}

pub(super) fn to_json(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) if number.is_finite() => number.into(),
        ValueRef::Real(number) => number.to_string().into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        ValueRef::Blob(blob) => hex::encode(blob).into(),
    }
}

pub(super) fn to_sql(value: &Value) -> SqlValue {
    match value {
        Value::Null => SqlValue::Null,
        Value::Bool(flag) => SqlValue::Integer((*flag).into()),
        Value::Number(number) => match (number.as_i64(), number.as_f64()) {
            (Some(integer), _) => SqlValue::Integer(integer),
            (_, Some(real)) if number.is_f64() => SqlValue::Real(real),
            _ => SqlValue::Text(number.to_string()),
        },
        Value::String(text) => SqlValue::Text(text.clone()),
        nested => SqlValue::Text(nested.to_string()),
    }
}

pub(super) fn quoted(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

/// SQL that the agent wrote has no `arguments`.
pub(super) fn bind(
    statement: &mut Statement<'_>,
    arguments: Option<&Row>,
) -> Result<(), ToolError> {
    for index in 1..=statement.parameter_count() {
        let arguments =
            arguments.ok_or("write the values into the SQL; parameters cannot be bound")?;
        let name = statement.parameter_name(index).unwrap_or("?");
        let value = arguments.get(&name[1..]).ok_or_else(|| {
            let known: Vec<_> = arguments.keys().map(|name| format!(":{name}")).collect();
            format!("`{name}` is none of the tool's arguments ({})", known.join(", "))
        })?;
        statement.raw_bind_parameter(index, to_sql(value)).map_err(explain)?;
    }
    Ok(())
}
