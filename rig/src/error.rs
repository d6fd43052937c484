//! The library's one error type: what is wrong, where, and what to do.

use std::fmt;
use std::path::Path;

use crate::printable::printable;

/// Why the rig could not do what it was asked. A failing trial is a result, never an error.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    place: Option<String>,
    help: Option<String>,
}

/// What an [`Error`] is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The suite, or a file that it names.
    Suite,
    /// An option or argument.
    Argument,
    /// The machine or its environment, such as a missing API key.
    Setup,
    /// A run folder, or another file that the rig writes.
    Store,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string(), place: None, help: None }
    }

    pub(crate) fn store(action: &str, path: &Path, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Store, format!("cannot {action} {}: {cause}", path.display()))
    }

    pub(crate) fn at(self, place: impl fmt::Display) -> Self {
        Self { place: Some(place.to_string()), ..self }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// What the error is about.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The cause alone, without its place and hint.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.message))?;
        if let Some(place) = &self.place {
            write!(f, "\n  --> {}", printable(place))?;
        }
        if let Some(help) = &self.help {
            write!(f, "\n  help: {}", printable(help))?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}
