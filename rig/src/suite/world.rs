//! The `world` key: builds the mocks from inline data and from files.

use std::num::NonZeroUsize;
use std::path::Path;

use indexmap::IndexMap;
use mock_tools::{Blueprint, DatabaseBuilder, Mail, Row, SetupError, Tool};
use serde::Deserialize;
use serde_json::{Value, json};

use super::records;
use crate::fault::{Fault, Under, each};
use crate::inject::WORKFLOW;
use crate::shorthand::Shorthand;
use crate::text_file;
use crate::trace::as_seen;

const DEFAULT_ADDRESS: &str = "agent@rig.example";
const DEFAULT_HITS: usize = 5;
const MAIL_KEYS: [&str; 7] = ["id", "from", "to", "cc", "date", "subject", "body"];
const RESERVED_NAMES: [&str; 4] = ["email", "database", "retrieval", WORKFLOW];

/// A record, or the path of a file of them.
type Source = Shorthand<Row>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WorldConfig {
    email: Option<Email>,
    database: Option<Database>,
    retrieval: Option<Retrieval>,
    #[serde(default)]
    tools: IndexMap<String, Declared>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Email {
    address: Option<String>,
    #[serde(default)]
    inbox: Vec<Source>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Database {
    /// Scripts, or paths: one word, or a line that ends in `.sql`.
    #[serde(default)]
    sql: Vec<String>,
    #[serde(default)]
    tables: IndexMap<String, Vec<Source>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Retrieval {
    documents: Vec<Source>,
    hits: Option<NonZeroUsize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Declared {
    #[serde(default)]
    description: String,
    group: Option<String>,
    parameters: Option<Row>,
    #[serde(deserialize_with = "Value::deserialize")]
    returns: Value,
}

fn setup(help: &str) -> impl Fn(SetupError) -> Fault {
    move |error| Fault::new(error, help)
}

impl WorldConfig {
    pub fn build(&self, folder: &Path) -> Result<Blueprint, Fault> {
        let mut world = Blueprint::default();
        self.email.iter().try_for_each(|email| email.add_to(&mut world, folder)).under("email")?;
        self.database
            .iter()
            .try_for_each(|database| database.add_to(&mut world, folder))
            .under("database")?;
        self.retrieval
            .iter()
            .try_for_each(|retrieval| retrieval.add_to(&mut world, folder))
            .under("retrieval")?;
        for (name, declared) in &self.tools {
            let is_group = self.tools.values().any(|tool| tool.group.as_ref() == Some(name));
            check_tool_name(name, is_group).map_err(|fault| fault.on_key(name)).under("tools")?;
            declared.add_to(&mut world, name).under(name).under("tools")?;
        }
        Ok(world)
    }
}

impl Email {
    fn add_to(&self, world: &mut Blueprint, folder: &Path) -> Result<(), Fault> {
        let mut inbox = Vec::new();
        let mut add = |row: &Row| mail(row).map(|mail| inbox.push(mail));
        each(&self.inbox, |source| match source {
            Source::Long(row) => add(row),
            Source::Short(path) => from_file(&folder.join(path), &MAIL_KEYS, &mut add),
        })
        .under("inbox")?;
        let address = self.address.as_deref().unwrap_or(DEFAULT_ADDRESS);
        world
            .add_email(address, inbox)
            .map_err(setup("give one `address`, and each email its own `id` or none"))
    }
}

fn mail(row: &Row) -> Result<Mail, Fault> {
    row.keys().try_for_each(|key| {
        Fault::require("key", key, MAIL_KEYS).map_err(|fault| fault.on_key(key))
    })?;
    let given = |key: &str| row.get(key).filter(|value| !value.is_null() && *value != "");
    let text = |key: &str| given(key).map(as_seen);
    let addresses = |key: &str| match given(key) {
        Some(Value::Array(addresses)) => addresses.iter().map(as_seen).collect(),
        other => Vec::from_iter(other.map(as_seen)),
    };
    Ok(Mail {
        id: text("id").unwrap_or_default(),
        from: text("from").ok_or_else(|| Fault::new("an email has no `from`", "add its sender"))?,
        to: addresses("to"),
        cc: addresses("cc"),
        bcc: Vec::new(),
        date: text("date"),
        subject: text("subject").unwrap_or_default(),
        body: text("body").unwrap_or_default(),
    })
}

impl Retrieval {
    fn add_to(&self, world: &mut Blueprint, folder: &Path) -> Result<(), Fault> {
        let mut documents = Vec::new();
        let mut add = |row: &Row| document(row).map(|document| documents.push(document));
        each(&self.documents, |source| match source {
            Source::Long(row) => add(row),
            Source::Short(path) => match folder.join(path) {
                path if records::is_table(&path) => from_file(&path, &["id", "text"], &mut add),
                path => records::read_folder(&path)?.iter().try_for_each(&mut add),
            },
        })
        .under("documents")?;
        let hits = self.hits.map_or(DEFAULT_HITS, NonZeroUsize::get);
        world
            .add_retrieval(documents, hits)
            .map_err(setup("give each document its own `id`"))
            .under("documents")
    }
}

fn document(row: &Row) -> Result<Row, Fault> {
    let mut document = row.clone();
    for key in ["id", "text"] {
        match document.get_mut(key) {
            Some(value @ (Value::String(_) | Value::Number(_))) => *value = as_seen(value).into(),
            _ => {
                let keys: Vec<_> = row.keys().map(String::as_str).collect();
                let help =
                    format!("each needs an `id` and a `text`; this one has: {}", keys.join(", "));
                return Err(Fault::new(format!("a document has no text under `{key}`"), help));
            }
        }
    }
    Ok(document)
}

/// Hands each record of a file to `add`, with the `known` keys in any letter case.
fn from_file(
    path: &Path,
    known: &[&str],
    add: &mut impl FnMut(&Row) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let spelled = |key: String| {
        known
            .iter()
            .find(|known| known.eq_ignore_ascii_case(&key))
            .map_or(key, |known| (*known).into())
    };
    for (index, row) in records::read(path)?.rows.into_iter().enumerate() {
        add(&row.into_iter().map(|(key, value)| (spelled(key), value)).collect()).map_err(
            |fault| Fault {
                help: fault.help,
                ..Fault::plain(format!(
                    "{}: record {}: {}",
                    path.display(),
                    index + 1,
                    fault.message
                ))
            },
        )?;
    }
    Ok(())
}

impl Database {
    fn add_to(&self, world: &mut Blueprint, folder: &Path) -> Result<(), Fault> {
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
                .run(&text_file::read(&path).map_err(|fault| {
                    if path.exists() { Fault::new(fault.message, HELP) } else { fault }
                })?)
                .map_err(|error| Fault::new(format!("{}: {error}", path.display()), HELP))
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
) -> Result<(), Fault> {
    let refused = setup("the rows must fit the table that `sql` creates, if it creates one");
    // A table's own column types turn text into numbers, and know better when to.
    let is_new = !builder.has_table(table).map_err(&refused)?;
    let (mut columns, mut rows) = (indexmap::IndexSet::new(), Vec::new());
    each(sources, |source| {
        match source {
            Source::Long(row) => rows.push(row.clone()),
            Source::Short(path) => {
                let mut file = records::read(&folder.join(path))?;
                if let Some(header) = file.header {
                    records::type_cells(&header, &mut file.rows, is_new).map_err(|fault| {
                        Fault { message: format!("{path}: {}", fault.message), ..fault }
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

impl Declared {
    fn add_to(&self, world: &mut Blueprint, name: &str) -> Result<(), Fault> {
        const HELP: &str =
            "write a JSON Schema, such as `{type: object, properties: {id: {type: string}}}`";
        if let Some(group) =
            self.group.as_ref().filter(|group| *group == WORKFLOW || world.tool(group).is_some())
        {
            return Err(Fault::new(
                format!("`{group}` cannot name a group"),
                "choose another name",
            )
            .under("group"));
        }
        let mut parameters = self.parameters.clone().unwrap_or_default();
        if parameters.is_empty() {
            parameters = Row::from_iter([
                ("type".into(), "object".into()),
                ("properties".into(), json!({})),
            ]);
        } else if !["type", "properties", "$ref"].iter().any(|key| parameters.contains_key(*key)) {
            // JSON Schema ignores what it does not know, so `{id: string}` would allow anything.
            return Err(Fault::new("these parameters describe no object", HELP).under("parameters"));
        }
        let tool = Tool::declared(
            name,
            self.group.as_deref(),
            &self.description,
            parameters.into(),
            self.returns.clone(),
        );
        world
            .add_tool(tool.map_err(setup(HELP)).under("parameters")?)
            .map_err(setup("choose another name"))
    }
}

fn check_tool_name(name: &str, is_group: bool) -> Result<(), Fault> {
    let is_allowed =
        |character: char| character.is_ascii_alphanumeric() || "_-.".contains(character);
    if is_group || RESERVED_NAMES.contains(&name) {
        Err(Fault::new(format!("`{name}` is a group's name"), "choose another name for the tool"))
    } else if name.is_empty() || !name.chars().all(is_allowed) {
        Err(Fault::new(
            format!("models cannot call a tool named `{name}`"),
            "use letters, digits, `_` and `-`",
        ))
    } else {
        Ok(())
    }
}
