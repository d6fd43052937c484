//! Builds the database that each trial gets a copy of.

use rig_core::effect::Row;
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::{Batch, MAIN_DB};
use serde_json::Value;

use super::inert::{Author, InertConnection, explain};
use super::rows::{fetch, quoted, to_sql};
use crate::error::SetupError;

/// A table or view of the starting database.
#[derive(Debug)]
pub struct Table {
    /// Its name, spelled as it was created.
    pub name: String,
    /// Its columns, in order.
    pub columns: Vec<String>,
    /// Whether it is a view.
    pub is_view: bool,
}

pub(crate) struct Image {
    pub bytes: Vec<u8>,
    pub tables: Vec<Table>,
}

/// Fills the starting database from SQL and from rows.
pub struct DatabaseBuilder(InertConnection);

impl From<rusqlite::Error> for SetupError {
    fn from(error: rusqlite::Error) -> Self {
        explain(error).into()
    }
}

impl DatabaseBuilder {
    /// An empty database.
    pub fn new() -> Result<Self, SetupError> {
        Ok(Self(InertConnection::open(&[], 0)?))
    }

    /// Runs a script, such as the output of `sqlite3 shop.db .dump`.
    pub fn run(&mut self, script: &str) -> Result<(), SetupError> {
        let inert = &self.0;
        let mut batch = Batch::new(&inert.connection, script);
        let mut number = 0;
        let work = || -> Result<(), SetupError> {
            loop {
                number += 1;
                inert.refuel();
                let Some(mut statement) =
                    batch.next().map_err(|error| locate(error, script, number))?
                else {
                    return Ok(());
                };
                fetch(&mut statement)
                    .map_err(|cause| format!("SQL statement {number}: {cause}"))?;
            }
        };
        inert.run_as(Author::Suite, work).0?;
        if !inert.connection.is_autocommit() {
            inert.connection.execute_batch("COMMIT")?;
        }
        Ok(())
    }

    /// Inserts rows into `table`. If no script has created it, it is created with `columns`,
    /// each typed by its values.
    pub fn insert(
        &mut self,
        table: &str,
        columns: &[String],
        rows: &[Row],
    ) -> Result<(), SetupError> {
        let connection = &self.0.connection;
        if !self.has_table(table)? {
            if columns.is_empty() {
                return Err(SetupError(format!("`{table}` has no rows to take its columns from")));
            }
            let typed = |name: &String| format!("{} {}", quoted(name), column_type(name, rows));
            let columns: Vec<_> = columns.iter().map(typed).collect();
            connection
                .execute(&format!("CREATE TABLE {} ({})", quoted(table), columns.join(", ")), [])?;
        }
        connection.execute_batch("BEGIN")?;
        for (index, row) in rows.iter().enumerate() {
            let names: Vec<_> = row.keys().map(|name| quoted(name)).collect();
            let slots = vec!["?"; names.len()].join(", ");
            let sql =
                format!("INSERT INTO {} ({}) VALUES ({slots})", quoted(table), names.join(", "));
            let values = rusqlite::params_from_iter(row.values().map(to_sql));
            (connection.prepare_cached(&sql).and_then(|mut insert| insert.execute(values)))
                .map_err(|error| SetupError(format!("row {}: {}", index + 1, explain(error))))?;
        }
        Ok(connection.execute_batch("COMMIT")?)
    }

    fn has_table(&self, table: &str) -> Result<bool, SetupError> {
        Ok(self.0.connection.prepare("SELECT 1 FROM pragma_table_list(?1)")?.exists([table])?)
    }

    /// Each column's name and type, if a script has created the table.
    pub fn declared_types(&self, table: &str) -> Result<Vec<(String, String)>, SetupError> {
        let mut columns =
            self.0.connection.prepare("SELECT name, type FROM pragma_table_info(?1)")?;
        Ok(columns
            .query_map([table], |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect::<Result<_, _>>()?)
    }

    pub(crate) fn finish(mut self) -> Result<Image, SetupError> {
        let connection = &mut self.0.connection;
        let tables = tables(connection)?;
        let bytes =
            if tables.is_empty() { Vec::new() } else { connection.serialize(MAIN_DB)?.to_vec() };
        Ok(Image { bytes, tables })
    }
}

pub(super) fn tables(connection: &rusqlite::Connection) -> rusqlite::Result<Vec<Table>> {
    let mut names = connection.prepare(
        "SELECT name, type = 'view' FROM pragma_table_list
         WHERE schema = 'main' AND type != 'shadow' AND name NOT GLOB 'sqlite_*' ORDER BY name",
    )?;
    let tables = names.query_map([], |row| {
        let name: String = row.get(0)?;
        let all = connection.prepare(&format!("SELECT * FROM {}", quoted(&name)))?;
        let columns = all.column_names().map(Into::into).collect();
        Ok(Table { name, columns, is_view: row.get(1)? })
    })?;
    tables.collect()
}

fn column_type(column: &str, rows: &[Row]) -> &'static str {
    let values = rows.iter().filter_map(|row| row.get(column)).filter(|value| !value.is_null());
    let all =
        |test: fn(&Value) -> bool| values.clone().next().is_some() && values.clone().all(test);
    if all(|value| value.is_i64() || value.is_boolean()) {
        "INTEGER"
    } else if all(|value| value.is_i64() || value.is_f64()) {
        "REAL"
    } else {
        "TEXT"
    }
}

fn locate(error: rusqlite::Error, script: &str, statement: usize) -> String {
    let place = match &error {
        rusqlite::Error::SqlInputError { sql: rest, offset, .. } if *offset >= 0 => {
            let before = script.len() - rest.len() + *offset as usize;
            let line = script.bytes().take(before).filter(|byte| *byte == b'\n').count() + 1;
            format!("line {line} of the SQL")
        }
        _ => format!("SQL statement {statement}"),
    };
    format!("{place}: {}", explain(error))
}
