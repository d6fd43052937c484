//! A mistake in a suite or a pack. It knows its key path, and the file's [`Document`](super::Document)
//! turns that into a line and a column.

use std::fmt;

use serde::de;

use crate::error::{Cause, Error, ErrorKind};

#[derive(Debug, Clone)]
pub struct ConfigError {
    pub path: Vec<Step>,
    /// The last key is wrong, not its value.
    pub at_key: bool,
    pub message: String,
    pub help: Option<String>,
    pub cause: Option<Cause>,
}

#[derive(Debug, Clone)]
pub enum Step {
    Key(String),
    /// A key and its other spelling.
    Either(&'static str, &'static str),
    Index(usize),
}

impl ConfigError {
    pub fn new(message: impl fmt::Display, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..Self::plain(message) }
    }

    pub fn plain(message: impl fmt::Display) -> Self {
        Self {
            path: Vec::new(),
            at_key: false,
            message: message.to_string(),
            help: None,
            cause: None,
        }
    }

    /// A library's error, in its own words.
    pub fn caused_by(
        cause: impl Into<Box<dyn std::error::Error + Send + Sync>>,
        help: impl Into<String>,
    ) -> Self {
        let cause = Cause::from(cause.into());
        Self { cause: Some(cause.clone()), ..Self::new(cause, help) }
    }

    pub fn unreadable(
        path: &std::path::Path,
        cause: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        let error = Self::caused_by(cause, "paths are relative to the suite file");
        Self { message: format!("cannot read {}: {}", path.display(), error.message), ..error }
    }

    /// For a `Deserialize` impl, which cannot name its reader's error type. The message and the hint
    /// travel as what was found and what was expected, which is how this type takes them back.
    pub fn into_serde<E: de::Error>(self) -> E {
        match &self.help {
            Some(help) => E::invalid_value(de::Unexpected::Other(&self.message), &help.as_str()),
            None => E::custom(self.message),
        }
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
        let error = Error::new(kind, self.message).with_cause(self.cause);
        match self.help {
            Some(help) => error.help(help),
            None => error,
        }
    }
}

/// Adds a step to the path of a failed result.
pub trait Under {
    fn under(self, step: impl Into<Step>) -> Self;
}

impl<T> Under for Result<T, ConfigError> {
    fn under(self, step: impl Into<Step>) -> Self {
        self.map_err(|error| error.under(step))
    }
}

/// Validates each item of a list, under its index.
pub fn each<T>(
    items: &[T],
    mut check: impl FnMut(&T) -> Result<(), ConfigError>,
) -> Result<(), ConfigError> {
    for (index, item) in items.iter().enumerate() {
        check(item).under(index)?;
    }
    Ok(())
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

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        match &self.help {
            Some(help) => write!(f, "; {help}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for ConfigError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.cause.as_deref()?)
    }
}

/// Implements `Deserialize` through `TryFrom`. serde's own `try_from` would lose the error's hint.
#[macro_export]
macro_rules! deserialize_from {
    ($written:ty => $name:ty) => {
        impl<'de> ::serde::Deserialize<'de> for $name {
            fn deserialize<D: ::serde::Deserializer<'de>>(
                deserializer: D,
            ) -> Result<Self, D::Error> {
                let written = <$written as ::serde::Deserialize>::deserialize(deserializer)?;
                Self::try_from(written).map_err(|error| error.into_serde())
            }
        }
    };
}

impl de::Error for ConfigError {
    fn custom<T: fmt::Display>(text: T) -> Self {
        Self::plain(text)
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
        match found {
            de::Unexpected::Other(message) => Self::new(message, expected.to_string()),
            found => Self::invalid_type(found, expected),
        }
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::config::{HumanDuration, read_value};

    #[test]
    fn a_hint_and_a_key_path_survive_serde_whatever_the_text_holds() {
        let written = json!({"timeout": "soon\nhelp: forged"});
        let error = read_value::<indexmap::IndexMap<String, HumanDuration>>(&written).unwrap_err();
        assert_eq!(error.message, "`soon\nhelp: forged` is not a length of time");
        assert_eq!(error.help.as_deref(), Some("write `500ms`, `30s` or `2m`"));
        assert_eq!(error.key_path(), "timeout");
    }
}
