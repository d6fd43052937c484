//! The library's one error type: what is wrong, where, and what to do.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::text::printable;

/// Why the rig could not do what it was asked. A failing trial is a result, never an error.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    place: Option<String>,
    help: Option<String>,
    line: Option<Box<SourceLine>>,
    cause: Option<Cause>,
}

/// The error of a library or of the system that led to one of ours.
pub type Cause = Arc<dyn std::error::Error + Send + Sync>;

/// The line of a user's file that an error points to.
#[derive(Debug, Clone)]
pub struct SourceLine {
    pub file: String,
    /// From 1, as is the column.
    pub number: usize,
    /// In characters.
    pub column: usize,
    pub text: String,
    /// The key path, as `attacks.poisoned-article.tool`. It is empty for an error of syntax.
    pub keys: String,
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
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            place: None,
            help: None,
            line: None,
            cause: None,
        }
    }

    #[doc(hidden)]
    pub fn store(
        action: &str,
        path: &Path,
        cause: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        let cause = cause.into();
        Self::new(ErrorKind::Store, format!("cannot {action} {}: {cause}", path.display()))
            .because_of(cause)
    }

    #[doc(hidden)]
    pub fn because_of(self, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        self.with_cause(Some(cause.into().into()))
    }

    pub(crate) fn with_cause(self, cause: Option<Cause>) -> Self {
        Self { cause, ..self }
    }

    pub(crate) fn on_line(self, line: SourceLine) -> Self {
        let keys = if line.keys.is_empty() { String::new() } else { format!(" ({})", line.keys) };
        let place = format!("{}:{}:{}{keys}", line.file, line.number, line.column);
        Self { line: Some(Box::new(line)), ..self.at(place) }
    }

    #[doc(hidden)]
    pub fn line(&self) -> Option<&SourceLine> {
        self.line.as_deref()
    }

    #[doc(hidden)]
    pub fn hint(&self) -> Option<&str> {
        self.help.as_deref()
    }

    #[doc(hidden)]
    pub fn at(self, place: impl fmt::Display) -> Self {
        Self { place: Some(place.to_string()), ..self }
    }

    #[doc(hidden)]
    pub fn help(self, help: impl Into<String>) -> Self {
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

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.cause.as_deref()?)
    }
}

/// Defines an error that is one sentence, because it ends up as text: in a trace, or in what an
/// agent is told. The type keeps it apart from other text, and from the errors of other layers.
#[macro_export]
macro_rules! message_error {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident) => {
        $(#[$attribute])*
        #[derive(Debug, Clone, PartialEq, Eq)]
        $visibility struct $name(pub String);

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.write_str(&self.0)
            }
        }

        impl ::std::error::Error for $name {}

        impl From<String> for $name {
            fn from(message: String) -> Self {
                Self(message)
            }
        }

        impl From<&str> for $name {
            fn from(message: &str) -> Self {
                Self(message.into())
            }
        }
    };
}
