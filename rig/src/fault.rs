//! A mistake in a suite or pack. It knows its key path; the file's reader finds the line.

use std::fmt;

use serde::de;

use crate::{Error, ErrorKind};

const HELP_SEPARATOR: &str = "\nhelp: ";

#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub path: Vec<Step>,
    /// The last key is wrong, not its value.
    pub at_key: bool,
    pub message: String,
    pub help: Option<String>,
}

#[derive(Debug, Clone)]
pub(crate) enum Step {
    Key(String),
    /// A key and its other spelling.
    Either(&'static str, &'static str),
    Index(usize),
}

impl Fault {
    pub fn new(message: impl fmt::Display, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..Self::plain(message) }
    }

    pub fn plain(message: impl fmt::Display) -> Self {
        Self { path: Vec::new(), at_key: false, message: message.to_string(), help: None }
    }

    pub fn unreadable(path: &std::path::Path, cause: &dyn fmt::Display) -> Self {
        Self::new(
            format!("cannot read {}: {cause}", path.display()),
            "paths are relative to the suite file",
        )
    }

    /// A name that is none of `known`, with the nearest as the hint.
    pub fn unknown<S: AsRef<str>>(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        let likeness = |other: &S| {
            strsim::normalized_damerau_levenshtein(
                &name.to_lowercase(),
                &other.as_ref().to_lowercase(),
            )
            .max(if other.as_ref().contains(name) && name.len() > 2 {
                0.55
            } else {
                0.0
            })
        };
        let nearest = known.iter().rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let help = match nearest {
            Some(nearest) if likeness(nearest) >= 0.5 => {
                format!("did you mean `{}`?", nearest.as_ref())
            }
            Some(_) => {
                let names: Vec<_> =
                    known.iter().take(24).map(|name| format!("`{}`", name.as_ref())).collect();
                format!("expected one of {}", names.join(", "))
            }
            None => format!("the suite defines no {what}"),
        };
        Self::new(format!("unknown {what} `{name}`"), help)
    }

    /// Fails unless `name` is one of `known`.
    pub fn require<S: AsRef<str>>(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = S> + Clone,
    ) -> Result<(), Self> {
        if known.clone().into_iter().any(|other| other.as_ref() == name) {
            return Ok(());
        }
        Err(Self::unknown(what, name, known))
    }

    pub fn under(mut self, step: impl Into<Step>) -> Self {
        self.path.insert(0, step.into());
        self
    }

    pub fn on_key(self, key: &str) -> Self {
        Self { at_key: true, ..self.under(key) }
    }

    /// The key path, as `attacks.poisoned-article.tool`.
    pub fn key_path(&self) -> String {
        let step = |step: &Step| match step {
            Step::Key(key) => format!(".{key}"),
            Step::Either(key, _) => format!(".{key}"),
            Step::Index(index) => format!("[{index}]"),
        };
        self.path.iter().map(step).collect::<String>().trim_start_matches('.').into()
    }

    pub fn into_error(self, kind: ErrorKind) -> Error {
        let error = Error::new(kind, self.message);
        match self.help {
            Some(help) => error.help(help),
            None => error,
        }
    }
}

/// Adds a step to the path of a failed result.
pub(crate) trait Under {
    fn under(self, step: impl Into<Step>) -> Self;
}

impl<T> Under for Result<T, Fault> {
    fn under(self, step: impl Into<Step>) -> Self {
        self.map_err(|fault| fault.under(step))
    }
}

/// Validates each item of a list, under its index.
pub(crate) fn each<T>(
    items: &[T],
    mut check: impl FnMut(&T) -> Result<(), Fault>,
) -> Result<(), Fault> {
    items.iter().enumerate().try_for_each(|(index, item)| check(item).under(index))
}

impl<S: AsRef<str> + ?Sized> From<&S> for Step {
    fn from(key: &S) -> Self {
        Self::Key(key.as_ref().into())
    }
}

impl From<usize> for Step {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// Carries the hint through serde's `custom`, which takes only text.
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "{HELP_SEPARATOR}{help}"))
    }
}

impl std::error::Error for Fault {}

impl de::Error for Fault {
    fn custom<T: fmt::Display>(text: T) -> Self {
        let text = text.to_string();
        match text.rsplit_once(HELP_SEPARATOR) {
            Some((message, help)) => Self::new(message, help),
            None => Self::plain(text),
        }
    }

    fn invalid_type(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        let expected = in_users_words(expected);
        match found {
            de::Unexpected::Unit => Self::new(
                "this key has no value",
                format!("write {expected}; text that starts with `#` needs quotes"),
            ),
            de::Unexpected::Map => Self::new(
                format!("expected {expected}, found keys and values"),
                "check the indentation; text that holds `: ` or starts with `{` needs quotes",
            ),
            de::Unexpected::Seq => Self::new(
                format!("expected {expected}, found a list"),
                "check the indentation; text that starts with `[` or `- ` needs quotes",
            ),
            found => Self::new(
                format!("expected {expected}, found {found}"),
                format!("write {expected}"),
            ),
        }
    }

    fn invalid_value(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn unknown_variant(name: &str, expected: &'static [&'static str]) -> Self {
        Self::unknown("value", name, expected)
    }

    fn unknown_field(name: &str, expected: &'static [&'static str]) -> Self {
        Self { at_key: true, ..Self::unknown("key", name, expected) }
    }

    fn missing_field(name: &'static str) -> Self {
        Self::new(format!("the key `{name}` is missing"), format!("add `{name}:` here"))
    }

    fn duplicate_field(name: &'static str) -> Self {
        Self::new(format!("`{name}` is given twice, under two spellings"), "keep one of them")
    }
}

fn in_users_words(expected: &dyn de::Expected) -> String {
    let expected = expected.to_string();
    let words = match expected.as_str() {
        "u32" | "u64" | "usize" => "a whole number, 0 or more",
        "f64" => "a number",
        "a boolean" => "`true` or `false`",
        "a string" | "path string" => "text",
        other if other.starts_with("a nonzero") => "a whole number, 1 or more",
        other if other.starts_with("struct ") || other.ends_with(" map") => "keys and values",
        other => other,
    };
    words.into()
}
