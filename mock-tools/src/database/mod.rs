//! Real SQLite, in memory, and its two tools.

mod builder;
mod contents;
mod frozen;
mod inert;
mod reads;
mod rows;
mod searches;
mod writes;

use std::collections::{BTreeMap, BTreeSet};

use rig_core::effect::{Effect, EffectName, Row};
use rig_core::tool::{Store, ToolError};
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::{Batch, Statement};
use serde_json::{Value, json};

use crate::argument::text_of;
use crate::pointer;
use crate::prepared::Prepared;
use crate::tool::Tool;
use contents::Contents;
use inert::{Author, InertConnection, StatementAccess, explain};
use reads::{Outline, outline, tables_read};
use rows::{bind, fetch, quoted, to_sql};

pub(crate) use builder::Image;
pub use builder::{DatabaseBuilder, Table};

const MAX_STATEMENTS: usize = 100;
const NO_STATEMENT: &str = "`sql` holds no statement";

pub(crate) fn tools(tables: &[Table]) -> Vec<Tool> {
    let outline = |table: &Table| format!("{}({})", table.name, table.columns.join(", "));
    let outline = tables.iter().map(outline).collect::<Vec<_>>().join("; ");
    let tool = |name, description: &str| {
        let properties = json!({"sql": {"type": "string"}});
        Tool::built_in(Store::Database, name, description, properties, &["sql"])
    };
    vec![
        tool("database_query", &format!("Run one SQLite SELECT. Tables: {outline}"))
            .causing(&[EffectName::RowsRead]),
        tool("database_execute", "Change the database with SQLite INSERT, UPDATE or DELETE.")
            .causing(&[EffectName::RowsRead, EffectName::RowsChanged, EffectName::SchemaChanged]),
    ]
}

pub(crate) struct Database(InertConnection);

/// The tables that some SQL touches, also through views and triggers, whatever its parameters are.
#[derive(Debug, Clone, Default)]
pub struct SqlOutline {
    /// Those that it may read.
    pub reads: BTreeSet<String>,
    /// Those of them that a permission is always told of.
    pub named_reads: BTreeSet<String>,
    /// Those whose rows or definition it may change.
    pub writes: BTreeSet<String>,
    /// Whether it creates, alters or drops any.
    pub changes_schema: bool,
}

/// What the statements of one call came to.
#[derive(Default)]
struct Ran {
    statements: usize,
    wrote: bool,
    rows: Vec<Row>,
}

impl Ran {
    fn report(self, effects: &[Effect]) -> Value {
        let changed = effects.iter().filter(|effect| matches!(effect, Effect::RowsChanged { .. }));
        let mut report = json!({"rows_changed": changed.count()});
        if !self.rows.is_empty() {
            report["rows"] = json!(self.rows);
        }
        report
    }
}

impl Database {
    pub fn open(image: &Image, seed: u64) -> Result<Self, ToolError> {
        InertConnection::open(&image.bytes, seed).map(Self).map_err(explain)
    }

    /// Runs the SQL in a transaction, and leaves that open for [`settle`](Self::settle).
    ///
    /// A write sent to `database_query` runs too before it is refused: what the model
    /// tried to do is a fact of the trial.
    pub fn prepare(&self, tool: &str, arguments: &Value, watched: &[String]) -> Prepared {
        let (mut prepared, ran) = self.run(&text_of(&arguments["sql"]), None, watched);
        prepared.result = ran.and_then(|ran| match tool {
            "database_query" if ran.wrote => Err("this tool only reads".into()),
            "database_query" if ran.statements > 1 => Err("send one statement at a time".into()),
            "database_query" => Ok(json!({"rows": ran.rows})),
            _ => Ok(ran.report(&prepared.effects)),
        });
        prepared
    }

    /// The same for a declared tool's own SQL, with the arguments as its parameters.
    pub fn prepare_declared(&self, sql: &str, arguments: &Row, watched: &[String]) -> Prepared {
        let (mut prepared, ran) = self.run(sql, Some(arguments), watched);
        prepared.result = ran.map(|ran| {
            if ran.wrote { ran.report(&prepared.effects) } else { json!({"rows": ran.rows}) }
        });
        prepared
    }

    pub fn outline(&self, sql: &str) -> Result<SqlOutline, ToolError> {
        let connection = &self.0.connection;
        let mut batch = Batch::new(connection, sql);
        let mut all = SqlOutline::default();
        loop {
            let (next, seen) = self.0.run_as(Author::Agent, || batch.next());
            let Some(statement) = next.map_err(explain)? else { return Ok(all) };
            let read = |outline| tables_read(connection, &outline, &seen.access).map_err(explain);
            all.named_reads.extend(read(Outline::default())?);
            all.reads.extend(read(outline(connection, &statement).map_err(explain)?)?);
            all.writes.extend(seen.access.writes);
            all.changes_schema |= !seen.schema_changes.is_empty();
        }
    }

    /// Whether a declared tool's SQL writes. It is compiled, and not run.
    pub fn inspect(&self, sql: &str, arguments: &Row) -> Result<bool, ToolError> {
        let mut batch = Batch::new(&self.0.connection, sql);
        let mut writes = None;
        while let Some(mut statement) =
            self.0.run_as(Author::Agent, || batch.next()).0.map_err(explain)?
        {
            bind(&mut statement, Some(arguments))?;
            *writes.get_or_insert(false) |= !statement.readonly();
        }
        writes.ok_or_else(|| NO_STATEMENT.into())
    }

    fn run(
        &self,
        sql: &str,
        arguments: Option<&Row>,
        watched: &[String],
    ) -> (Prepared, Result<Ran, ToolError>) {
        let mut prepared = Prepared::of(Ok(Value::Null));
        let ran = self.run_all(sql, arguments, watched, &mut prepared);
        (
            prepared,
            ran.and_then(
                |ran| if ran.statements == 0 { Err(NO_STATEMENT.into()) } else { Ok(ran) },
            ),
        )
    }

    /// Ends the open transaction, if there is one, with `COMMIT` or `ROLLBACK`.
    pub fn settle(&self, how: &str) {
        if !self.0.connection.is_autocommit() {
            self.0
                .connection
                .execute_batch(how)
                .expect("nothing can hold up an in-memory transaction");
        }
    }

    fn run_all(
        &self,
        sql: &str,
        arguments: Option<&Row>,
        watched: &[String],
        prepared: &mut Prepared,
    ) -> Result<Ran, ToolError> {
        if sql.contains('\0') {
            return Err("`sql` holds a NUL character".into());
        }
        self.0.connection.execute_batch("BEGIN").map_err(explain)?;
        self.0.refuel();
        let mut batch = Batch::new(&self.0.connection, sql);
        let mut ran = Ran::default();
        loop {
            let (next, mut seen) = self.0.run_as(Author::Agent, || batch.next());
            prepared.access.writes.extend(seen.access.writes.iter().cloned());
            let Some(mut statement) = next.map_err(explain)? else { return Ok(ran) };
            bind(&mut statement, arguments)?;
            ran.statements += 1;
            if ran.statements > MAX_STATEMENTS {
                return Err(ToolError(format!(
                    "send at most {MAX_STATEMENTS} statements at a time"
                )));
            }
            let outline = if statement.column_count() + seen.access.writes.len() > 0 {
                outline(&self.0.connection, &statement).map_err(explain)?
            } else {
                Outline::default()
            };
            seen.access.reads =
                tables_read(&self.0.connection, &outline, &seen.access).map_err(explain)?;
            prepared.access.reads.extend(seen.access.reads.iter().cloned());
            ran.wrote |= !statement.readonly();
            let rows = self.run_one(&mut statement, seen, outline.values, &mut prepared.effects)?;
            // A later statement of the same call may undo this one.
            if !statement.readonly() && !watched.is_empty() {
                prepared
                    .states
                    .push(watched.iter().map(|sql| (sql.clone(), self.select(sql))).collect());
            }
            if !rows.is_empty() {
                ran.rows = rows;
            }
        }
    }

    fn run_one(
        &self,
        statement: &mut Statement<'_>,
        seen: StatementAccess,
        values: usize,
        effects: &mut Vec<Effect>,
    ) -> Result<Vec<Row>, ToolError> {
        let sql = statement.expanded_sql().unwrap_or_default().trim().to_owned();
        let (rows, changes) = self.0.handling(values, || writes::run(&self.0, statement, &seen))?;

        // A write reads its own table to find its rows, which counts only if it returns them.
        let only_read = seen
            .access
            .reads
            .iter()
            .filter(|table| !rows.is_empty() || !seen.access.writes.contains(*table));
        effects.extend(
            only_read.map(|table| Effect::RowsRead { table: table.clone(), sql: sql.clone() }),
        );
        effects.extend(changes);
        effects.extend(seen.schema_changes.into_iter().map(|(operation, table)| {
            Effect::SchemaChanged { table, operation, sql: sql.clone() }
        }));
        Ok(rows)
    }

    pub fn observe(&self, sql: &str) -> Result<Vec<Row>, ToolError> {
        self.0.refuel();
        self.select(sql)
    }

    fn select(&self, sql: &str) -> Result<Vec<Row>, ToolError> {
        let work = || {
            let mut statement = self.0.connection.prepare(sql).map_err(explain)?;
            if !statement.readonly() || statement.column_count() == 0 {
                return Err("a state check takes one SELECT".into());
            }
            if !self.0.has_the_agents_schema() {
                return fetch(&mut statement);
            }
            let values = outline(&self.0.connection, &statement).map_err(explain)?.values;
            self.0.handling(values, || fetch(&mut statement))
        };
        self.0.run_as(Author::Agent, work).0
    }

    fn contents(&self) -> rusqlite::Result<Vec<(String, Contents)>> {
        let tables =
            builder::tables(&self.0.connection)?.into_iter().filter(|table| !table.is_view);
        tables
            .map(|table| {
                Contents::read(&self.0.connection, &table.name).map(|all| (table.name, all))
            })
            .collect()
    }

    pub fn data(&self) -> Result<Value, ToolError> {
        let rows =
            |all: &Contents| all.rows.iter().map(|(_, row)| all.named(row)).collect::<Value>();
        Ok(self
            .contents()
            .map_err(explain)?
            .into_iter()
            .map(|(name, all)| (name, rows(&all)))
            .collect())
    }

    /// Each pointer is `/TABLE/ROW/COLUMN`.
    pub fn plant(&self, values: &Row) -> Result<(), ToolError> {
        let mut cells = BTreeMap::<_, Vec<_>>::new();
        for (whole, value) in values {
            let [table, row, column] =
                pointer::steps(whole).try_into().map_err(|_| pointer::missing(whole))?;
            let row: usize = row.parse().map_err(|_| pointer::missing(whole))?;
            cells.entry(table).or_default().push((row, column, value));
        }
        for (table, cells) in cells {
            let rows = cells.iter().map(|(row, ..)| *row);
            let first = rows.clone().min().unwrap_or_default();
            let last = rows.max().unwrap_or_default();
            let limit = format!("LIMIT {} OFFSET {first}", last - first + 1);
            let contents =
                Contents::read_some(&self.0.connection, &table, None, &limit).map_err(explain)?;
            let keys = contents.key_columns.join(" = ? AND ");
            for (row, column, value) in cells {
                let (key, _) = contents
                    .rows
                    .get(row - first)
                    .ok_or_else(|| format!("`{table}` has no row {row}"))?;
                let sql = format!(
                    "UPDATE {} SET {} = ? WHERE {keys} = ?",
                    quoted(&table),
                    quoted(&column)
                );
                let bound = rusqlite::params_from_iter([value].into_iter().chain(key).map(to_sql));
                self.0.connection.execute(&sql, bound).map_err(explain)?;
            }
        }
        Ok(())
    }
}
