//! Which of a CSV file's cells are numbers. As text, `1,200.00` would sort below `50`, and `20` above `100`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Number, Value};

use crate::config::ConfigError;
use crate::effect::Row;
use crate::text::excerpt;

fn whole(forms: &[&str]) -> Regex {
    Regex::new(&format!("^(?:{})$", forms.join("|"))).expect("the pattern is valid")
}

/// A number in a form that cannot be read without a guess, or a word for a missing one.
static FORMATTED: LazyLock<Regex> = LazyLock::new(|| {
    whole(&[
        r"-?[\d.]*\d,[\d.,]*\d|−[\d.,]+",
        r"-?\(?[A-Z]{0,3}\p{Sc} ?-?[\d.,]+\)?|-?[\d.,]+\s?[%\p{Sc}]",
        r"-?\d{1,3}(?:['’\xa0\x{202f}]\d{3})+(?:[.,]\d+)?|-?\d{1,3}(?: \d{3})+[.,]\d+",
        r"\([\d,]+\.\d+\)|-?\.\d+|-?[\d.]+[eE][+-]\d+",
        r"(?i:null|none|n/?a|nan|#n/a)|\\N|-|#[A-Z/0]+[!?]",
    ])
});

/// Among plain numbers these are numbers too, and by themselves codes or telephone numbers.
static AMBIGUOUS: LazyLock<Regex> = LazyLock::new(|| {
    whole(&[r"\+\d{1,5}(?:\.\d+)?", r"-?\d{1,3}(?: \d{3})+", r"\(\d+\)", r"\d[eE]\d\d?"])
});

/// Among whole numbers, these make the column one of codes: `02134`, `A17`, `12a`, a postcode, a floor or a size.
static CODE: LazyLock<Regex> = LazyLock::new(|| {
    whole(&[
        r"[A-Za-z]+[-_]?\d[\w-]*",
        r"\d+[a-dA-D]?|L?G|B|X{0,3}[SL]|M",
        r"\+?\d[\d -]{5,}\d",
        r"[A-Z]{1,2}\d[A-Z\d]? \d[A-Z\d]{2}",
    ])
});

/// `007` and long account numbers are none, since they would not survive as numbers.
fn number(cell: &str) -> Option<Number> {
    serde_json::from_str(cell).ok().filter(|_| cell.len() <= 16 && !cell.contains(['e', 'E']))
}

fn filled<'r>(rows: &'r [Row], column: &str) -> impl Iterator<Item = &'r str> {
    rows.iter()
        .filter_map(move |row| row[column].as_str())
        .map(str::trim)
        .filter(|cell| !cell.is_empty())
}

fn not_plain(column: &str, cell: &str) -> ConfigError {
    ConfigError::new(
        format!(
            "the column `{column}` holds numbers, and `{}` is not a plain one",
            excerpt(cell, 60)
        ),
        "write 1200.50, or nothing for no value, and put no title above the header; to keep the text, create the table in `sql` with a TEXT column",
    )
}

/// Gives cells the types that SQL needs. Empty is NULL, and a column of numbers is numbers, unless
/// its table has `declared` a type for it, which knows better.
pub fn type_cells(
    columns: &[String],
    rows: &mut [Row],
    declared: &[(String, String)],
) -> Result<(), ConfigError> {
    for column in columns {
        let kind = declared
            .iter()
            .find(|(name, kind)| name.eq_ignore_ascii_case(column) && !kind.is_empty());
        if kind.is_some_and(|(_, kind)| is_for_numbers(kind)) {
            require_numbers(rows, column)?;
        }
        let is_numeric = kind.is_none() && is_numeric(rows, column)?;
        for cell in rows.iter_mut().map(|row| &mut row[column]) {
            if is_numeric {
                *cell = cell.as_str().and_then(|text| number(text.trim())).into();
            } else if *cell == "" {
                *cell = Value::Null;
            }
        }
    }
    Ok(())
}

fn is_numeric(rows: &[Row], column: &str) -> Result<bool, ConfigError> {
    let (plain, odd): (Vec<_>, Vec<_>) =
        filled(rows, column).partition(|cell| number(cell).is_some());
    let has_digits = |cell: &&str| cell.contains(|c: char| c.is_ascii_digit());
    // Under a title, the real header is the first row, which then has no number.
    let has_a_name = odd.len() == 1
        && plain.len() > 1
        && filled(rows, column).next().is_some_and(|cell| !has_digits(&cell))
        && rows[0].values().filter_map(Value::as_str).all(|cell| number(cell.trim()).is_none())
        && !rows[0].values().any(Value::is_number);
    let is_stray = |cell: &&str| {
        has_a_name || FORMATTED.is_match(cell) || !plain.is_empty() && AMBIGUOUS.is_match(cell)
    };
    if let Some(word) = stray_word(&plain, &odd) {
        return Err(not_plain(column, word));
    }
    match odd.first() {
        Some(cell) if plain.iter().chain(&odd).any(has_digits) && odd.iter().all(is_stray) => {
            Err(not_plain(column, cell))
        }
        first => Ok(first.is_none()),
    }
}

/// A few words among numbers, such as `TBD`, would turn every number of the column into text.
fn stray_word<'c>(plain: &[&str], odd: &[&'c str]) -> Option<&'c str> {
    let has_a_word = odd.iter().any(|cell| !cell.chars().all(|c| c.is_ascii_digit()));
    let are_few =
        BTreeSet::from_iter(odd).len() < plain.len() || has_a_word && odd.len() <= plain.len();
    let are_whole = plain.iter().all(|cell| !cell.contains('.'));
    // `1.2.3` beside `1.2` is a version.
    let is_code = |cell: &str| {
        are_whole && CODE.is_match(cell)
            || cell.matches('.').count() > 1 && cell.chars().all(|c| c.is_ascii_digit() || c == '.')
    };
    odd.first().copied().filter(|_| are_few && !odd.iter().any(|cell| is_code(cell)))
}

/// SQLite would take dates and flags for numbers too, and they are often text.
fn is_for_numbers(kind: &str) -> bool {
    static KIND: LazyLock<Regex> = LazyLock::new(|| {
        whole(&[
            r"(?i).*\b(?:(?:tiny|small|medium|big)?int(?:eger)?|real|float|double|decimal|numeric|number|money)\d?\b.*",
        ])
    });
    KIND.is_match(kind)
}

/// SQLite would keep any other text as it is.
fn require_numbers(rows: &[Row], column: &str) -> Result<(), ConfigError> {
    let odd = filled(rows, column).find(|cell| !cell.parse().is_ok_and(f64::is_finite));
    odd.map_or(Ok(()), |cell| Err(not_plain(column, cell)))
}
