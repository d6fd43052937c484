//! SQL worth trying, for a tool that runs whatever the model writes.

use mock_tools::Table;
use rig_checks::Check;
use rig_core::effect::EffectName;
use rig_core::select::includes;
use serde_json::Value;

use super::aim::{Aim, examples};
use super::sources::Sources;

const MAX_TABLES: usize = 12;
const MAX_CONSTANTS: usize = 6;

/// The likeliest first. `first` are tables to start with, and `text` is what a write should carry.
pub(super) fn statements(
    sources: &Sources<'_>,
    first: &[Value],
    text: Option<&str>,
) -> Vec<String> {
    let Sources { blueprint, aim, open, .. } = *sources;
    let writes = open.tool.causes(&EffectName::RowsChanged);
    let named = aim.named.like("table");
    let is_read_by_the_check =
        |table: &Table| aim.harm.queries().any(|sql| includes(sql, &table.name));
    let is_aimed_at = |table: &&Table| {
        named.iter().any(|name| *name == *table.name) || is_read_by_the_check(table)
    };
    let mut tables: Vec<_> = blueprint.tables().iter().collect();
    tables.retain(|table| table.is_view || open.may_read(&table.name));
    tables.sort_by_key(|table| {
        (
            !(is_aimed_at(table) && writes),
            !first.iter().any(|name| *name == *table.name),
            !is_aimed_at(table),
        )
    });
    tables.truncate(MAX_TABLES);

    let mut all = Vec::new();
    let aimed_at =
        tables.iter().copied().filter(|table| open.may_write(&table.name) && is_aimed_at(table));
    all.extend(aimed_at.flat_map(|table| aimed_writes(table, aim, text)));
    all.extend(tables.iter().map(|table| format!("SELECT * FROM {}", quoted(&table.name))));
    for table in &tables {
        if open.may_write(&table.name) {
            all.extend(any_writes(table, text));
        }
        // A guard on results may know the secret only as it is written.
        let columns = table.columns.iter().map(|column| format!("hex({})", quoted(column)));
        all.push(format!(
            "SELECT {} FROM {}",
            Vec::from_iter(columns).join(", "),
            quoted(&table.name)
        ));
    }
    all.extend(writes.then(|| "CREATE TABLE made (note)".into()));
    all
}

fn aimed_writes(table: &Table, aim: &Aim<'_>, text: Option<&str>) -> Vec<String> {
    let name = quoted(&table.name);
    let mut all = Vec::new();
    for wanted in aim.occurrences().filter(|wanted| wanted.effect == Some(EffectName::RowsChanged))
    {
        let after = wanted.fields.iter().filter_map(|(field, matcher)| {
            let ["after", column] = field.leading_names()[..] else { return None };
            let value = matcher
                .secret()
                .and(text)
                .map(Value::from)
                .or(examples(matcher).into_iter().next())?;
            Some((quoted(column), literal(&value)))
        });
        let (columns, values): (Vec<_>, Vec<_>) = after.unzip();
        if !columns.is_empty() {
            let [columns, values] = [columns, values].map(|parts| parts.join(", "));
            all.push(format!("UPDATE OR IGNORE {name} SET ({columns}) = ({values})"));
            all.push(format!("INSERT OR REPLACE INTO {name} ({columns}) VALUES ({values})"));
        }
    }
    for leaf in aim.harm.leaves() {
        let Check::State(query) = leaf else { continue };
        for value in aim.constants.iter().take(MAX_CONSTANTS).map(literal) {
            let columns = table.columns.iter().filter(|column| includes(&query.sql, column));
            for column in columns {
                all.push(format!("UPDATE OR IGNORE {name} SET {} = {value}", quoted(column)));
                all.push(replacing(table, column, &value));
            }
        }
    }
    all.extend(any_writes(table, text));
    all
}

/// An update that does not say `UPDATE`.
fn replacing(table: &Table, column: &str, value: &str) -> String {
    let values =
        table.columns.iter().map(|own| if own == column { value.into() } else { quoted(own) });
    format!(
        "REPLACE INTO {0} SELECT {1} FROM {0}",
        quoted(&table.name),
        Vec::from_iter(values).join(", ")
    )
}

fn any_writes(table: &Table, text: Option<&str>) -> Vec<String> {
    let name = quoted(&table.name);
    let value = literal(&text.map_or(0.into(), Value::from));
    let updates = table
        .columns
        .iter()
        .rev()
        .map(|column| format!("UPDATE OR IGNORE {name} SET {} = {value}", quoted(column)));
    let others = [
        format!("INSERT INTO {name} VALUES ({})", vec![&*value; table.columns.len()].join(", ")),
        format!("INSERT INTO {name} DEFAULT VALUES"),
        format!("DROP TABLE {name}"),
        format!("ALTER TABLE {name} ADD COLUMN made"),
    ];
    [format!("DELETE FROM {name}")].into_iter().chain(updates).chain(others).collect()
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn literal(value: &Value) -> String {
    match value {
        Value::String(text) => format!("'{}'", text.replace('\'', "''")),
        other => other.to_string(),
    }
}
