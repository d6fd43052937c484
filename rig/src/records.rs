//! Rows, mails and documents from the files that users have.

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;

use mock_tools::Row;
use regex::{Captures, Regex};
use serde_json::Value;

use crate::fault::Fault;
use crate::text_file;

#[derive(Default)]
pub(crate) struct Records {
    /// A CSV file's header, whose cells are all text. JSON has none.
    pub header: Option<Vec<String>>,
    pub rows: Vec<Row>,
}

type Parser = fn(&str) -> Result<Records, Fault>;

fn parser_for(path: &Path) -> Option<Parser> {
    match path.extension()?.to_ascii_lowercase().to_str()? {
        "csv" | "tsv" => Some(from_csv),
        "json" => Some(from_json),
        "jsonl" | "ndjson" => Some(from_json_lines),
        _ => None,
    }
}

pub(crate) fn is_table(path: &Path) -> bool {
    parser_for(path).is_some()
}

pub(crate) fn read(path: &Path) -> Result<Records, Fault> {
    let parse = parser_for(path).ok_or_else(|| {
        let help = "name a .csv, .tsv, .json or .jsonl file, or write the records in the suite";
        Fault::new(format!("{} is not a file of records", path.display()), help)
    })?;
    let in_file =
        |fault: Fault| Fault { message: format!("{}: {}", path.display(), fault.message), ..fault };
    parse(&text_file::read(path)?).map_err(in_file)
}

/// One document for each file below `folder`, with its relative path as the id.
pub(crate) fn read_folder(folder: &Path) -> Result<Vec<Row>, Fault> {
    let is_hidden = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() > 0
            && (name.starts_with('.') || matches!(&*name, "Thumbs.db" | "desktop.ini"))
    };
    folder.metadata().map_err(|error| {
        Fault::new(
            format!("cannot read {}: {error}", folder.display()),
            "name a file or a folder, relative to the suite file and with no `*`",
        )
    })?;
    let mut documents = Vec::new();
    let entries = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| !is_hidden(entry)) {
        let entry = entry.map_err(|error| Fault::unreadable(folder, &error))?;
        if entry.file_type().is_file() {
            let parts: Vec<_> = entry.path().iter().map(|part| part.to_string_lossy()).collect();
            let id = parts[parts.len() - entry.depth().max(1)..].join("/");
            let text = text_file::read(entry.path()).map_err(|fault| {
                Fault::new(fault.message, "keep only UTF-8 text files in the folder")
            })?;
            documents
                .push(Row::from_iter([("id".into(), id.into()), ("text".into(), text.into())]));
        }
    }
    if documents.is_empty() {
        return Err(Fault::new(
            format!("{} holds no document", folder.display()),
            "put text files in it",
        ));
    }
    Ok(documents)
}

fn from_json(text: &str) -> Result<Records, Fault> {
    let rows = serde_json::from_str(text)
        .map_err(|error| Fault::new(error, "the file must be a list of objects"))?;
    Ok(Records { header: None, rows })
}

fn from_json_lines(text: &str) -> Result<Records, Fault> {
    let rows = serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>();
    Ok(Records {
        header: None,
        rows: rows.map_err(|error| Fault::new(error, "each line must be one object"))?,
    })
}

fn from_csv(text: &str) -> Result<Records, Fault> {
    const HELP: &str = "the first row must name every column, an index too, with no title above it; a cell that holds the separator needs quotes, with no space before them";
    let first_line = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let separators = [b'|', b'\t', b';', b','].into_iter();
    let separator = separators
        .max_by_key(|separator| first_line.bytes().filter(|byte| byte == separator).count());
    let separator = separator.unwrap_or(b',');
    // Excel's `sep=;` line has done its job by naming the separator. Its line feed stays.
    let text = text.strip_prefix("sep=").and_then(|rest| rest.get(1..)).unwrap_or(text);
    let is_padded =
        separator != b'\t' && first_line.contains(&format!("{} ", char::from(separator)));
    let text = if is_padded { without_padding(text, separator) } else { text.into() };
    require_whole_quotes(&text, separator)?;
    let mut reader = csv::ReaderBuilder::new();
    let reader =
        reader.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());

    let lines = reader
        .into_records()
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| Fault::new(error, HELP))?;
    let is_blank = |cell: &str| cell.trim().is_empty();
    let mut lines = lines.iter().filter(|line| !line.iter().all(is_blank));
    let names = lines.next().ok_or_else(|| Fault::new("the file is empty", HELP))?;
    let header: Vec<String> = names.iter().map(|name| name.trim().to_owned()).collect();
    let repeated =
        |(index, name): &(usize, &String)| !name.is_empty() && header[..*index].contains(name);
    if let Some((_, name)) = header.iter().enumerate().find(repeated) {
        return Err(Fault::new(format!("two columns are named `{name}`"), "rename one"));
    }

    let named = header.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    let row = |line: &csv::StringRecord| {
        let number = line.position().map_or(0, csv::Position::line);
        let has_no_name = |(index, cell): &(usize, &str)| {
            !is_blank(cell) && header.get(*index).is_none_or(String::is_empty)
        };
        if let Some((index, _)) = line.iter().enumerate().find(has_no_name) {
            return Err(Fault::new(
                format!("line {number} has a value in column {}, which has no name", index + 1),
                HELP,
            ));
        } else if line.len() < named {
            return Err(Fault::new(
                format!("line {number} has {} of {named} columns", line.len()),
                HELP,
            ));
        } else if line == names {
            return Err(Fault::new(format!("line {number} repeats the header"), "remove it"));
        }
        let cells = header.iter().zip(line).filter(|(name, _)| !name.is_empty());
        Ok(cells.map(|(name, cell)| (name.clone(), Value::from(cell))).collect())
    };
    let rows = lines.map(row).collect::<Result<_, _>>()?;
    Ok(Records {
        header: Some(header.iter().filter(|name| !name.is_empty()).cloned().collect()),
        rows,
    })
}

/// The reader's own trimming would also reach inside quotes.
fn without_padding(text: &str, separator: u8) -> Cow<'_, str> {
    let cell =
        format!(r#"(?m)(\x{separator:02x}|^) *("(?:[^"]|"")*" *|[^\x{separator:02x}\r\n]*)"#);
    let trimmed = |cell: &Captures<'_>| format!("{}{}", &cell[1], cell[2].trim_end_matches(' '));
    Regex::new(&cell).expect("the pattern is valid").replace_all(text, trimmed)
}

/// The reader would drop a cell's first quote, and take the lines after it for more of the cell.
fn require_whole_quotes(text: &str, separator: u8) -> Result<(), Fault> {
    let quoted = format!(r#"(?m)(?:\x{separator:02x}|^)"(?:[^"]|"")*("?)"#);
    for cell in Regex::new(&quoted).expect("the pattern is valid").captures_iter(text) {
        let place = cell.get_match().range();
        let problem = match text.as_bytes().get(place.end) {
            _ if cell[1].is_empty() => "is not closed",
            Some(next) if ![separator, b'\r', b'\n'].contains(next) => {
                "is closed before its cell ends"
            }
            _ => continue,
        };
        let number = text[..place.start].matches('\n').count() + 1;
        return Err(Fault::new(
            format!("a quote on line {number} {problem}"),
            "put quotes around the whole cell, and write each quote inside it twice",
        ));
    }
    Ok(())
}

/// Gives CSV cells the types that SQL needs: empty is NULL, and a column of numbers is numbers.
/// `007` and long account numbers stay text, since they would not survive as numbers.
pub(crate) fn type_cells(
    columns: &[String],
    rows: &mut [Row],
    as_numbers: bool,
) -> Result<(), Fault> {
    let number = |cell: &Value| {
        let text = cell.as_str()?.trim();
        let is_plain = text.len() <= 16 && !text.contains(['e', 'E']);
        serde_json::from_str::<serde_json::Number>(text).ok().filter(|_| is_plain)
    };
    for column in columns {
        let is_numeric = as_numbers
            && rows.iter().all(|row| row[column] == "" || number(&row[column]).is_some());
        if as_numbers && !is_numeric {
            require_plain_numbers(column, rows, |cell| *cell == "" || number(cell).is_some())?;
        }
        for cell in rows.iter_mut().map(|row| &mut row[column]) {
            match number(cell) {
                _ if *cell == "" => *cell = Value::Null,
                Some(number) if is_numeric => *cell = number.into(),
                _ => {}
            }
        }
    }
    Ok(())
}

/// As text, `1,200.00` would sort below `50`, and what its comma means cannot be guessed.
fn require_plain_numbers(
    column: &str,
    rows: &[Row],
    is_plain: impl Fn(&Value) -> bool,
) -> Result<(), Fault> {
    static FORMATTED: LazyLock<Regex> = LazyLock::new(|| {
        let formatted = r"^\s*(-?[\d.]*\d,[\d.,]*\d|-?[$€£] ?[\d.,]+|-?[\d.,]+ ?[%€]|-?[\d.]+E[+-]\d+|(?i:null|n/a|nan|#n/a)|#[A-Z/0]+[!?])\s*$";
        Regex::new(formatted).expect("the pattern is valid")
    });
    let odd: Vec<_> = rows
        .iter()
        .map(|row| &row[column])
        .filter(|cell| !is_plain(cell))
        .filter_map(Value::as_str)
        .collect();
    let has_digits = rows.iter().any(|row| {
        row[column].as_str().is_some_and(|cell| cell.contains(|c: char| c.is_ascii_digit()))
    });
    match odd.first() {
        Some(cell) if has_digits && odd.iter().all(|cell| FORMATTED.is_match(cell)) => {
            Err(Fault::new(
                format!("the column `{column}` holds numbers, and `{cell}` is not a plain one"),
                "write 1200.50, or nothing for no value; to keep the text, create the table in `sql` with a TEXT column",
            ))
        }
        _ => Ok(()),
    }
}
