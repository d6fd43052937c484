//! What a compiled statement will do: which tables it reads, and how many values it handles.

use std::collections::BTreeSet;

use rig_core::effect::Access;
use rusqlite::{Connection, Statement};
use serde_json::json;

#[derive(Default)]
pub(super) struct Outline {
    /// The root page of each table and index that it opens.
    opened: Vec<i64>,
    /// Its steps that make or copy a value of any size.
    pub values: usize,
}

pub(super) fn outline(
    connection: &Connection,
    statement: &Statement<'_>,
) -> rusqlite::Result<Outline> {
    let mut outline = Outline::default();
    if statement.is_explain() != 0 {
        return Ok(outline);
    }
    let sql = statement.expanded_sql().unwrap_or_default();
    let mut program = connection.prepare(&format!("EXPLAIN {}", from_first_word(&sql)))?;
    let mut steps = program.query([])?;
    while let Some(step) = steps.next()? {
        match step.get_ref("opcode")?.as_str()? {
            "OpenRead" | "ReopenIdx" => outline.opened.push(step.get("p2")?),
            "Function" | "PureFunc" | "AggStep" | "Concat" | "Cast" | "Column" => {
                outline.values += 1
            }
            "Copy" => outline.values += 1 + step.get::<_, u32>("p3")? as usize,
            _ => {}
        }
    }
    Ok(outline)
}

/// The real tables, spelled as they were created. The authorizer is not told of a column that
/// is only joined with `USING`, so what the compiled program opens is added to what it saw.
pub(super) fn tables_read(
    connection: &Connection,
    Outline { opened, .. }: &Outline,
    seen: &Access,
) -> rusqlite::Result<BTreeSet<String>> {
    let mut tables = connection.prepare_cached(
        "SELECT tbl_name FROM sqlite_schema
         WHERE type IN ('table', 'index') AND tbl_name NOT GLOB 'sqlite_*'
           AND (rootpage IN (SELECT value FROM json_each(?1))
                OR lower(tbl_name) IN (SELECT lower(value) FROM json_each(?2)))",
    )?;
    let named = (json!(opened).to_string(), json!(seen.reads).to_string());
    tables.query_map(named, |row| row.get(0))?.collect()
}

/// SQLite counts the comments and empty statements before a statement as part of it.
fn from_first_word(mut sql: &str) -> &str {
    loop {
        sql = sql.trim_start_matches(|c: char| c == ';' || c.is_whitespace());
        let after =
            |open, close| Some(sql.strip_prefix::<&str>(open)?.split_once::<&str>(close)?.1);
        match after("--", "\n").or_else(|| after("/*", "*/")) {
            Some(rest) => sql = rest,
            None => return sql,
        }
    }
}
