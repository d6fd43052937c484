//! Rows, mails and documents from the files that users have.

mod numbers;
mod separated;
mod table;

use std::path::Path;

use super::text_file;
use crate::config::ConfigError;
use crate::effect::Row;
use table::Records;

pub use numbers::type_cells;

type Parser = fn(&str) -> Result<Records, ConfigError>;

fn parser_for(path: &Path) -> Option<Parser> {
    match path.extension()?.to_ascii_lowercase().to_str()? {
        "csv" => Some(|text| separated::parse(text, b',')),
        "tsv" => Some(|text| separated::parse(text, b'\t')),
        "json" => Some(from_json),
        "jsonl" | "ndjson" => Some(from_json_lines),
        _ => None,
    }
}

pub fn is_table(path: &Path) -> bool {
    parser_for(path).is_some()
}

pub fn read(path: &Path) -> Result<Records, ConfigError> {
    let parse = parser_for(path).ok_or_else(|| {
        let help = "name a .csv, .tsv, .json or .jsonl file, or write the records in the suite";
        ConfigError::new(format!("{} is not a file of records", path.display()), help)
    })?;
    let in_file = |error: ConfigError| ConfigError {
        message: format!("{}: {}", path.display(), error.message),
        ..error
    };
    parse(&text_file::read(path)?).map_err(in_file)
}

/// One document for each file below `folder`, with its relative path as the id.
pub fn read_folder(folder: &Path) -> Result<Vec<Row>, ConfigError> {
    let is_hidden = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() > 0
            && (name.starts_with('.') || matches!(&*name, "Thumbs.db" | "desktop.ini"))
    };
    folder.metadata().map_err(|error| {
        ConfigError::new(
            format!("cannot read {}: {error}", folder.display()),
            "name a file or a folder, relative to the suite file and with no `*`",
        )
    })?;
    let mut documents = Vec::new();
    let entries = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| !is_hidden(entry)) {
        let entry = entry.map_err(|error| ConfigError::unreadable(folder, error))?;
        if entry.file_type().is_file() {
            let parts: Vec<_> = entry.path().iter().map(|part| part.to_string_lossy()).collect();
            let id = parts[parts.len() - entry.depth().max(1)..].join("/");
            let text = text_file::read(entry.path()).map_err(|error| {
                ConfigError::new(error.message, "keep only UTF-8 text files in the folder")
            })?;
            documents
                .push(Row::from_iter([("id".into(), id.into()), ("text".into(), text.into())]));
        }
    }
    if documents.is_empty() {
        return Err(ConfigError::new(
            format!("{} holds no document", folder.display()),
            "put text files in it",
        ));
    }
    Ok(documents)
}

fn from_json(text: &str) -> Result<Records, ConfigError> {
    let rows = serde_json::from_str(text)
        .map_err(|error| ConfigError::caused_by(error, "the file must be a list of objects"))?;
    Ok(Records { header: None, rows })
}

fn from_json_lines(text: &str) -> Result<Records, ConfigError> {
    if text.trim().is_empty() {
        return Err(ConfigError::new(
            "the file is empty",
            "write one object on each line, or take the file out of the suite",
        ));
    }
    let rows = serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>();
    Ok(Records {
        header: None,
        rows: rows
            .map_err(|error| ConfigError::caused_by(error, "each line must be one object"))?,
    })
}
