//! A declared tool's arguments as SQL parameters, so that no argument can become SQL.

use rig_core::effect::Row;
use rig_core::tool::ToolError;
use rusqlite::Statement;

use super::inert::explain;
use super::rows::to_sql;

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
