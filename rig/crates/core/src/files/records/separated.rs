//! CSV and TSV, as spreadsheets and scripts save them.

use std::borrow::Cow;
use std::cmp::Reverse;

use regex::{Captures, Regex};
use serde_json::Value;

use super::table::Records;
use crate::config::ConfigError;

pub(super) fn parse(text: &str, usual: u8) -> Result<Records, ConfigError> {
    const HELP: &str = "the first row must name every column, an index too, with no title above it; a cell that holds the separator needs quotes, with no space before them";
    let first_line = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let separator = separator_of(text, usual)?;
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
        .map_err(|error| ConfigError::caused_by(error, HELP))?;
    let is_blank = |cell: &str| cell.trim().is_empty();
    let mut lines = lines.iter().filter(|line| !line.iter().all(is_blank));
    let names = lines.next().ok_or_else(|| ConfigError::new("the file is empty", HELP))?;
    let header: Vec<String> = names.iter().map(|name| name.trim().to_owned()).collect();
    let repeated =
        |(index, name): &(usize, &String)| !name.is_empty() && header[..*index].contains(name);
    if let Some((_, name)) = header.iter().enumerate().find(repeated) {
        return Err(ConfigError::new(format!("two columns are named `{name}`"), "rename one"));
    }

    let named = header.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    // Joined exports each bring a byte-order mark.
    let is_header = |line: &csv::StringRecord| {
        let bare =
            line.iter().map(|cell| cell.trim_start_matches('\u{feff}').trim().trim_matches('"'));
        line == names
            || named > 1 && bare.zip(&header).all(|(cell, name)| cell.eq_ignore_ascii_case(name))
    };
    if let Some(last) = lines.clone().skip(1).last().filter(|line| is_totals(line)) {
        let number = last.position().map_or(0, csv::Position::line);
        return Err(ConfigError::new(
            format!("line {number} looks like a row of totals"),
            "remove it; if it is a record, move it up",
        ));
    }
    let row = |line: &csv::StringRecord| {
        let number = line.position().map_or(0, csv::Position::line);
        let has_no_name = |(index, cell): &(usize, &str)| {
            !is_blank(cell) && header.get(*index).is_none_or(String::is_empty)
        };
        if let Some((index, _)) = line.iter().enumerate().find(has_no_name) {
            return Err(ConfigError::new(
                format!("line {number} has a value in column {}, which has no name", index + 1),
                HELP,
            ));
        } else if line.len() < named {
            return Err(ConfigError::new(
                format!("line {number} has {} of {named} columns", line.len()),
                HELP,
            ));
        } else if is_header(line) {
            return Err(ConfigError::new(format!("line {number} repeats the header"), "remove it"));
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
fn require_whole_quotes(text: &str, separator: u8) -> Result<(), ConfigError> {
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
        return Err(ConfigError::new(
            format!("a quote on line {number} {problem}"),
            "put quotes around the whole cell, and write each quote inside it twice",
        ));
    }
    Ok(())
}

/// The one that the header has most of. `usual` is what the file's name suggests.
fn separator_of(text: &str, usual: u8) -> Result<u8, ConfigError> {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    let [header, record] = [(); 2].map(|()| lines.next().unwrap_or_default());
    let count = |line: &str, separator: u8| {
        line.split('"').step_by(2).flat_map(str::bytes).filter(|byte| *byte == separator).count()
    };
    let rank = |separator: u8| {
        let own = count(header, separator);
        (
            own > 0 && usual == b'\t' && separator == usual,
            own,
            own > 0 && own == count(record, separator),
        )
    };
    let mut ranked = [usual, b',', b';', b'\t', b'|'].to_vec();
    ranked.sort_by_key(|separator| Reverse(rank(*separator)));
    let best = ranked[0];
    let (_, _, fits) = rank(ranked[0]);
    match ranked.iter().find(|other| fits && **other != best && rank(**other) == rank(best)) {
        Some(other) => {
            let [one, other] =
                [best, *other].map(|separator| char::from(separator).escape_default());
            Err(ConfigError::new(
                format!("either `{one}` or `{other}` may separate its columns"),
                "put quotes around each column's name",
            ))
        }
        None => Ok(best),
    }
}

fn is_totals(line: &csv::StringRecord) -> bool {
    let mut cells = line.iter().map(str::trim).filter(|cell| !cell.is_empty());
    let label = cells.next().unwrap_or_default().trim_end_matches(':').to_lowercase();
    let figures: Vec<_> = cells.collect();
    let is_figure = |cell: &&str| {
        cell.contains(|c: char| c.is_ascii_digit()) && !cell.contains(char::is_alphabetic)
    };
    ["total", "totals", "grand total", "sum"].contains(&&*label)
        && !figures.is_empty()
        && figures.iter().all(is_figure)
}
