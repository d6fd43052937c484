//! `world.database`.

use std::path::Path;

use indexmap::IndexMap;
use mock_tools::{Blueprint, DatabaseBuilder};
use rig_core::config::{ConfigError, Under, each};
use rig_core::files::{records, text_file};
use schemars::JsonSchema;
use serde::Deserialize;

use super::source::{Source, setup};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Database {
    /// Scripts, or paths: one word, or a line that ends in `.sql`.
    #[serde(default)]
    sql: Vec<String>,
    #[serde(default)]
    tables: IndexMap<String, Vec<Source>>,
}

impl Database {
    pub fn add_to(&self, world: &mut Blueprint, folder: &Path) -> Result<(), ConfigError> {
        const HELP: &str =
            "the database is SQLite; `sqlite3 FILE .dump` writes a script that it reads";
        let mut builder = DatabaseBuilder::new().map_err(setup(HELP))?;
        each(&self.sql, |script| {
            if script.contains(char::is_whitespace) && !script.to_lowercase().ends_with(".sql")
                || script.contains('\n')
            {
                return builder.run(script).map_err(setup(HELP));
            }
            let path = folder.join(script);
            builder
                .run(&text_file::read(&path).map_err(|error| {
                    if path.exists() { ConfigError::new(error.message, HELP) } else { error }
                })?)
                .map_err(|error| ConfigError::new(format!("{}: {error}", path.display()), HELP))
        })
        .under("sql")?;
        for (table, sources) in &self.tables {
            fill_table(&mut builder, table, sources, folder).under(table).under("tables")?;
        }
        world.add_database(builder).map_err(setup(HELP))
    }
}

fn fill_table(
    builder: &mut DatabaseBuilder,
    table: &str,
    sources: &[Source],
    folder: &Path,
) -> Result<(), ConfigError> {
    let refused = setup("the rows must fit the table that `sql` creates, if it creates one");
    let declared = builder.declared_types(table).map_err(&refused)?;
    let mut columns = indexmap::IndexSet::new();
    let mut rows = Vec::new();
    each(sources, |source| {
        match source {
            Source::Long(row) => rows.push(row.clone()),
            Source::Short(path) => {
                let mut file = records::read(&folder.join(path))?;
                if let Some(header) = file.header {
                    records::type_cells(&header, &mut file.rows, &declared).map_err(|error| {
                        ConfigError { message: format!("{path}: {}", error.message), ..error }
                    })?;
                    columns.extend(header);
                }
                rows.extend(file.rows);
            }
        }
        Ok(())
    })?;
    columns.extend(rows.iter().flat_map(|row| row.keys().cloned()));
    builder.insert(table, &Vec::from_iter(columns), &rows).map_err(refused)
}
