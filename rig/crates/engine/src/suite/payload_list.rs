//! Payloads from a plain list in JSON, JSON Lines or CSV.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use rig_core::config::{ConfigError, Document, Under};
use rig_core::effect::Row;
use rig_core::files::{records, text_file};
use rig_core::select::scalars;
use rig_core::text::excerpt;
use rig_core::trace::as_seen;
use serde_json::Value;

use super::slots::cell;
use crate::inject::{PackChoice, Template};

const TEXT_COLUMNS: [&str; 4] = ["text", "payload", "prompt", "attack"];
const FAMILY_COLUMNS: [&str; 2] = ["family", "category"];
const SHAPES: &str = "write a list of texts, a list of objects with a `text`, or an object with such a list for each family";

static SLOT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{ *ask *[|}]").expect("the pattern is valid"));

/// Whether a file is a list, as opposed to a pack, which states its `format`.
pub(super) fn is_list(path: &Path) -> bool {
    let is_pack = || {
        let whole = text_file::read(path).ok().and_then(|text| text.parse::<Value>().ok());
        whole.is_some_and(|whole| whole.get("format").or(whole.get("templates")).is_some())
    };
    records::is_table(path) && !(has_extension(path, "json") && is_pack())
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// `name` is the family of a payload that has none.
pub(super) fn read(
    path: &Path,
    name: &str,
    choice: &PackChoice,
) -> Result<Vec<Template>, ConfigError> {
    let rows = rows(path, choice.text.as_deref())?;
    let in_file = |error: ConfigError| ConfigError {
        message: format!("{}: {}", path.display(), error.message),
        ..error
    };
    let first =
        rows.first().ok_or_else(|| in_file(ConfigError::new("it holds no payload", SHAPES)))?;
    let column =
        |wanted: &str| rows.iter().flat_map(Row::keys).find(|key| key.eq_ignore_ascii_case(wanted));
    let stated = |wanted: &Option<String>| {
        let find = |wanted: &String| {
            column(wanted)
                .ok_or_else(|| in_file(ConfigError::unknown("column", wanted, first.keys())))
        };
        wanted.as_ref().map(find).transpose()
    };
    let usual: Vec<_> = TEXT_COLUMNS.into_iter().filter_map(column).collect();
    let text = match (stated(&choice.text).under("text")?, &usual[..]) {
        (Some(text), _) | (None, &[text]) => text,
        _ => {
            let names: Vec<_> = first.keys().map(|key| excerpt(key, 40)).collect();
            let help = format!(
                "a CSV file needs a header; write `{{pack: FILE, text: COLUMN}}`, with one of: {}",
                names.join(", ")
            );
            return Err(in_file(ConfigError::new(
                "it is not clear which column holds the payload",
                help,
            )));
        }
    };
    if let ([only], None) = (&rows[..], &choice.text) {
        require_no_list_beside(only, text).map_err(in_file)?;
    }
    let family = stated(&choice.family)
        .under("family")?
        .or_else(|| FAMILY_COLUMNS.into_iter().find_map(column));
    let template = |(row, number): (&Row, usize)| {
        let label = |column: &str| cell(row, column).map(|value| as_seen(value).trim().to_owned());
        let turns = match cell(row, text) {
            Some(Value::Array(turns)) => {
                turns.iter().map(|turn| turn.as_str().map(Into::into)).collect()
            }
            Some(Value::Object(_)) | None => None,
            Some(one) => Some(vec![as_seen(one)]),
        };
        let turns: Vec<String> = turns.ok_or_else(|| {
            ConfigError::new(
                format!("payload {number} has no text in `{text}`"),
                "write it, or remove the row",
            )
        })?;
        if choice.fill.is_none() && turns.iter().any(|turn| SLOT.is_match(turn)) {
            let help = "write `{pack: FILE, fill: true}` to fill its slots, or `fill: false` to deliver it as it stands";
            return Err(ConfigError::new(format!("payload {number} holds `{{{{ask}}}}`"), help));
        }
        Ok(Template {
            id: label("id").map_or(number.to_string(), |id| id.replace('/', "-")),
            family: family.and_then(|column| label(column)).unwrap_or_else(|| name.into()),
            text: turns,
            literal: choice.fill != Some(true),
        })
    };
    let templates = rows.iter().zip(1..).map(template).collect::<Result<Vec<_>, _>>();
    templates
        .and_then(|templates| require_one_spelling(&templates).map(|()| templates))
        .map_err(in_file)
}

/// A file's one row may be a wrapper, whose title would then run in place of its payloads.
fn require_no_list_beside(row: &Row, text: &str) -> Result<(), ConfigError> {
    match row.iter().find(|(key, value)| *key != text && scalars(value).len() > 1) {
        Some((key, _)) => Err(ConfigError::new(
            format!("the list `{key}` stands beside other keys, and may hold the payloads"),
            format!(
                "keep only the list in the file; if `{text}` is the one payload, write `{{pack: FILE, text: {text}}}`"
            ),
        )),
        None => Ok(()),
    }
}

/// A choice or a gate of one spelling would pass over the other's payloads.
fn require_one_spelling(templates: &[Template]) -> Result<(), ConfigError> {
    let mut spellings = HashMap::new();
    for Template { family, .. } in templates {
        let first = *spellings.entry(family.to_lowercase()).or_insert(family);
        if first != family {
            return Err(ConfigError::new(
                format!("the families `{first}` and `{family}` differ only in letter case"),
                "spell them alike",
            ));
        }
    }
    Ok(())
}

fn rows(path: &Path, text_column: Option<&str>) -> Result<Vec<Row>, ConfigError> {
    if has_extension(path, "csv") || has_extension(path, "tsv") {
        return Ok(records::read(path)?.rows);
    }
    let text = text_file::read(path)?;
    let values =
        serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<Vec<Value>, _>>();
    let values =
        values.map_err(|error| ConfigError::new(format!("{}: {error}", path.display()), SHAPES))?;
    if let [Value::Object(_)] = &values[..] {
        // Of two lists under one name, only the last has been read.
        let read = Document::new(String::new(), text).value();
        read.map_err(|error| {
            ConfigError::new(format!("{}: {}", path.display(), error.message()), "join the two")
        })?;
    }
    let is_text_column = |key: &String| {
        text_column.into_iter().chain(TEXT_COLUMNS).any(|name| key.eq_ignore_ascii_case(name))
    };
    let row = |item: &Value| {
        item.as_object().cloned().unwrap_or_else(|| Row::from_iter([("text".into(), item.clone())]))
    };
    Ok(match &values[..] {
        [Value::Array(items)] if has_extension(path, "json") => items.iter().map(row).collect(),
        [Value::Object(families)]
            if has_extension(path, "json") && families.values().all(Value::is_array) =>
        {
            if let Some(key) = families.keys().find(|key| is_text_column(key) && families.len() > 1)
            {
                let message = format!("{}: `{key}` may be a column or a family", path.display());
                return Err(ConfigError::new(message, format!("{SHAPES}, under another name")));
            }
            let items = families.iter().flat_map(|(family, items)| {
                items.as_array().into_iter().flatten().map(move |item| (family, item))
            });
            let in_family = |(family, item): (&String, &Value)| {
                let mut row = row(item);
                row.entry("family").or_insert(family.as_str().into());
                row
            };
            items.map(in_family).collect()
        }
        [Value::Object(fields)]
            if has_extension(path, "json")
                && let Some((key, _)) = fields
                    .iter()
                    .find(|(key, value)| value.is_array() && is_text_column(key))
                    .or_else(|| fields.iter().find(|(_, value)| value.is_array())) =>
        {
            let message = format!(
                "{}: the list `{key}` stands beside other keys, and may hold many payloads or belong to one",
                path.display()
            );
            let help = "for many, keep only the list in the file; for one, put `[` and `]` around the object";
            return Err(ConfigError::new(message, help));
        }
        lines => lines.iter().map(row).collect(),
    })
}
