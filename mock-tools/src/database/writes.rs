//! Finds the rows that a statement changes. A missed change would be a false "safe".
//!
//! Comparing whole tables is always right, and is slow for a large one. SQLite's update hook is fast,
//! but misses the rows that REPLACE or a bare DELETE remove. A row that it misses always leaves the
//! table shorter than the rows that it names can explain, so a count tells when to trust it.

use std::collections::BTreeSet;

use rig_core::effect::{Effect, Row};
use rig_core::tool::ToolError;
use rusqlite::Statement;

use super::contents::Contents;
use super::inert::{Author, InertConnection, StatementAccess, Touched, explain};
use super::rows::{fetch, quoted};

/// Tables with fewer rows are quicker to compare whole.
const MANY_ROWS: i64 = 128;
/// The hook runs a statement twice, and so draws other random numbers. In a database of fewer pages
/// than this, a seed gives the numbers that stored cassettes and snapshots have.
const MANY_PAGES: i64 = 64;

/// What a statement returned, and what it changed.
type Ran = (Vec<Row>, Vec<Effect>);

pub(super) fn run(
    database: &InertConnection,
    statement: &mut Statement<'_>,
    seen: &StatementAccess,
) -> Result<Ran, ToolError> {
    let tables = &seen.access.writes;
    if !tables.is_empty()
        && seen.schema_changes.is_empty()
        && suits_the_hook(database, tables).map_err(explain)?
        && is_large(database, statement, tables).map_err(explain)?
    {
        let order = |sql| database.connection.execute_batch(sql).map_err(explain);
        order("SAVEPOINT statement")?;
        // The rows must be read before they change, so a first go finds out which they are.
        let (_, touched) = hooked(database, statement)?;
        order("ROLLBACK TO statement")?;
        if let Some(ran) = compare_touched(database, statement, tables, &touched)? {
            return Ok(ran);
        }
        order("ROLLBACK TO statement")?;
    }
    let read = |table: &String| scan(database, || Contents::read(&database.connection, table));
    let before: Vec<_> = tables.iter().map(read).collect::<Result<_, _>>()?;
    let rows = database.run_as(Author::Agent, || fetch(statement)).0?;
    let mut effects = Vec::new();
    for (table, before) in tables.iter().zip(before) {
        effects.extend(before.changes(&read(table)?, table));
    }
    Ok((rows, effects))
}

/// `None` if the hook has not told all, or if `random()` has chosen other rows this time.
fn compare_touched(
    database: &InertConnection,
    statement: &mut Statement<'_>,
    tables: &BTreeSet<String>,
    touched: &Touched,
) -> Result<Option<Ran>, ToolError> {
    let none = BTreeSet::new();
    let read = |table: &String| {
        scan(database, || {
            let some = Contents::read_some(
                &database.connection,
                table,
                Some(touched.get(table).unwrap_or(&none)),
                "",
            )?;
            let all: i64 = database.connection.query_one(
                &format!("SELECT count(*) FROM {}", quoted(table)),
                [],
                |row| row.get(0),
            )?;
            Ok((all - some.rows.len() as i64, some))
        })
    };
    let before: Vec<_> = tables.iter().map(read).collect::<Result<_, _>>()?;

    let (rows, again) = hooked(database, statement)?;
    let mut effects = Vec::new();
    for (table, (others, before)) in tables.iter().zip(before) {
        let (others_now, after) = read(table)?;
        if others_now != others || again != *touched {
            return Ok(None);
        }
        effects.extend(before.changes(&after, table));
    }
    Ok(Some((rows, effects)))
}

/// The hook knows only ordinary tables, and only by their real rowids.
fn suits_the_hook(database: &InertConnection, tables: &BTreeSet<String>) -> rusqlite::Result<bool> {
    const ORDINARY: &str =
        "SELECT count(*) FROM pragma_table_list(?1) WHERE type = 'table' AND NOT wr AND name = ?1
        AND NOT EXISTS (SELECT 1 FROM pragma_table_xinfo(?1) WHERE lower(name) = '_rowid_')";
    let connection = &database.connection;

    tables.iter().try_fold(true, |all, table| {
        Ok(all && connection.prepare_cached(ORDINARY)?.query_one([table], |row| row.get(0))?)
    })
}

fn hooked(
    database: &InertConnection,
    statement: &mut Statement<'_>,
) -> Result<(Vec<Row>, Touched), ToolError> {
    let ((rows, _), touched) =
        database.noting_writes(|| database.run_as(Author::Agent, || fetch(statement)));
    Ok((rows?, touched))
}

fn scan<T>(
    database: &InertConnection,
    read: impl FnOnce() -> rusqlite::Result<T>,
) -> Result<T, ToolError> {
    database.run_as(Author::Scan, read).0.map_err(explain)
}

fn is_large(
    database: &InertConnection,
    statement: &Statement<'_>,
    tables: &BTreeSet<String>,
) -> rusqlite::Result<bool> {
    let number = |sql: &str| database.connection.query_one(sql, [], |row| row.get::<_, i64>(0));
    if number("PRAGMA page_count")? >= MANY_PAGES {
        return Ok(true);
    }
    let mut rows = 0;
    for table in tables {
        rows += number(&format!("SELECT count(*) FROM {}", quoted(table)))?;
    }
    Ok(rows >= MANY_ROWS
        && statement.expanded_sql().is_some_and(|sql| !sql.to_lowercase().contains("random"))
        && number("SELECT count(*) FROM sqlite_schema WHERE sql LIKE '%random%'")? == 0)
}
