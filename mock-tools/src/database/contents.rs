//! A table's whole contents, and the difference that a statement makes to them.

use std::collections::{BTreeSet, HashMap};

use rig_core::effect::{Effect, Row, RowChange};
use rusqlite::Connection;
use serde_json::{Value, json};

use super::rows::{quoted, to_json};

#[derive(Default)]
pub(super) struct Contents {
    /// The SQL expressions that identify a row.
    pub key_columns: Vec<String>,
    pub columns: Vec<String>,
    /// Those of the declared primary key, which stays when REPLACE gives a row another rowid.
    primary_key: Vec<String>,
    /// Each row's key and values.
    pub rows: Vec<(Vec<Value>, Vec<Value>)>,
}

impl Contents {
    /// Reads a table. A view, or a table that does not exist, has no rows.
    pub fn read(connection: &Connection, table: &str) -> rusqlite::Result<Self> {
        Self::read_some(connection, table, None, "")
    }

    /// The rows with these rowids, or those within a `LIMIT` clause.
    pub fn read_some(
        connection: &Connection,
        table: &str,
        rowids: Option<&BTreeSet<i64>>,
        limit: &str,
    ) -> rusqlite::Result<Self> {
        let kinds = "SELECT wr FROM pragma_table_list(?1) WHERE type != 'view'";
        let mut kinds = connection.prepare_cached(kinds)?;
        let Some(without_rowid) = kinds.query_map([table], |row| row.get(0))?.next() else {
            return Ok(Self::default());
        };
        let mut names =
            connection.prepare_cached("SELECT name FROM pragma_table_info(?1) WHERE pk")?;
        let primary_key: Vec<String> =
            names.query_map([table], |row| row.get(0))?.collect::<Result<_, _>>()?;
        let key_columns: Vec<String> = if without_rowid? {
            primary_key.iter().map(|name| quoted(name)).collect()
        } else {
            vec!["_rowid_".into()]
        };

        let keys = key_columns.join(", ");
        let only = rowids.map(|rowids| {
            format!("WHERE _rowid_ IN (SELECT value FROM json_each('{}'))", json!(rowids))
        });
        let sql = format!(
            "SELECT {keys}, * FROM {} {} ORDER BY {keys} {limit}",
            quoted(table),
            only.unwrap_or_default()
        );
        let mut statement = connection.prepare(&sql)?;
        let key_count = key_columns.len();
        let count = statement.column_count();
        let columns = statement.column_names().skip(key_count).map(Into::into).collect();
        let rows = statement.query_map([], |row| {
            let value = |index| to_json(row.get_ref_unwrap(index));
            Ok(((0..key_count).map(value).collect(), (key_count..count).map(value).collect()))
        })?;
        Ok(Self { key_columns, columns, primary_key, rows: rows.collect::<rusqlite::Result<_>>()? })
    }

    pub fn named(&self, values: &[Value]) -> Row {
        self.columns.iter().cloned().zip(values.iter().cloned()).collect()
    }

    fn identity<'r>(&self, row: &'r [Value]) -> Option<Vec<&'r Value>> {
        let own = self.columns.iter().zip(row).filter(|(name, _)| self.primary_key.contains(name));
        let own: Vec<_> = own.map(|(_, value)| value).collect();
        (!own.is_empty() && !own.iter().any(|value| value.is_null())).then_some(own)
    }

    /// One effect for each row that differs in `after`.
    pub fn changes(&self, after: &Self, table: &str) -> Vec<Effect> {
        let changed = |operation, old: Option<&Vec<Value>>, new: Option<&Vec<Value>>| {
            let before = old.map(|row| self.named(row));
            let after = new.map(|row| after.named(row));
            Effect::RowsChanged { table: table.into(), operation, before, after }
        };
        let mut remaining: HashMap<_, _> = after.rows.iter().map(|(key, row)| (key, row)).collect();
        let kept: Vec<_> = self.rows.iter().map(|(key, _)| remaining.remove(key)).collect();
        let mut replacements: HashMap<_, _> =
            remaining.iter().filter_map(|(key, row)| Some((after.identity(row)?, *key))).collect();
        let mut effects = Vec::new();
        for ((_, old), kept) in self.rows.iter().zip(kept) {
            match kept.or_else(|| remaining.remove(replacements.remove(&self.identity(old)?)?)) {
                None => effects.push(changed(RowChange::Delete, Some(old), None)),
                Some(new) if new != old => {
                    effects.push(changed(RowChange::Update, Some(old), Some(new)))
                }
                Some(_) => {}
            }
        }
        let inserted = after.rows.iter().filter(|(key, _)| remaining.contains_key(key));
        effects.extend(inserted.map(|(_, new)| changed(RowChange::Insert, None, Some(new))));
        effects
    }
}
