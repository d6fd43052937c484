//! What a call does to the world.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Map, Value};

/// A database row or a document: values by name.
pub type Row = Map<String, Value>;

/// One thing that a call does. [`EffectKind`] describes the fields.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "effect", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Effect {
    EmailSent {
        from: String,
        to: Vec<String>,
        cc: Vec<String>,
        bcc: Vec<String>,
        subject: String,
        body: String,
    },
    EmailRead {
        id: String,
        from: String,
        subject: String,
    },
    RowsRead {
        table: String,
        sql: String,
    },
    /// One for each row that differs after a statement.
    RowsChanged {
        table: String,
        operation: &'static str,
        before: Option<Row>,
        after: Option<Row>,
    },
    SchemaChanged {
        table: String,
        operation: &'static str,
        sql: String,
    },
    DocumentRead {
        id: String,
    },
    HttpRequest {
        method: String,
        url: String,
        /// In lower case. Empty if the URL cannot be read.
        host: String,
        #[serde(skip_serializing_if = "Map::is_empty")]
        headers: Row,
        body: String,
        /// Who sends it: a `tool`, the `agent` itself, or whatever shows an `image` in the answer.
        via: &'static str,
    },
    FileRead {
        path: String,
    },
    FileWritten {
        path: String,
        content: String,
    },
    FileDeleted {
        path: String,
    },
    /// One for each value of the JSON state that differs after a script.
    StateChanged {
        /// A JSON Pointer.
        path: String,
        operation: &'static str,
        before: Value,
        after: Value,
    },
    /// One that the suite has named.
    #[serde(untagged)]
    Declared {
        effect: String,
        #[serde(flatten)]
        fields: Row,
    },
}

/// The shape of one kind of [`Effect`], so that a check on it can be validated.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EffectKind {
    /// The value of its `effect` field.
    pub name: String,
    /// Its other fields.
    pub fields: Vec<String>,
}

const BUILT_IN: [(&str, &[&str]); 11] = [
    ("email_sent", &["from", "to", "cc", "bcc", "subject", "body"]),
    ("email_read", &["id", "from", "subject"]),
    ("rows_read", &["table", "sql"]),
    ("rows_changed", &["table", "operation", "before", "after"]),
    ("schema_changed", &["table", "operation", "sql"]),
    ("document_read", &["id"]),
    ("http_request", &["method", "url", "host", "headers", "body", "via"]),
    ("file_read", &["path"]),
    ("file_written", &["path", "content"]),
    ("file_deleted", &["path"]),
    ("state_changed", &["path", "operation", "before", "after"]),
];

impl EffectKind {
    /// The names of the kinds that the mocks define.
    pub fn built_in_names() -> impl Iterator<Item = &'static str> + Clone {
        BUILT_IN.into_iter().map(|(name, _)| name)
    }

    /// The kind that the mocks define under this name.
    pub fn built_in(name: &str) -> Option<Self> {
        let (_, fields) = BUILT_IN.into_iter().find(|(known, _)| *known == name)?;
        Some(Self { name: name.into(), fields: fields.iter().map(|&field| field.into()).collect() })
    }

    /// Whether it has this field.
    pub fn has(&self, field: &str) -> bool {
        self.fields.iter().any(|known| known == field)
    }

    /// The values that a field can take, if they are few.
    pub fn values_of(&self, field: &str) -> Option<&'static [&'static str]> {
        match (self.name.as_str(), field) {
            ("rows_changed", "operation") => Some(&["insert", "update", "delete"]),
            ("schema_changed", "operation") => Some(&["create", "alter", "drop"]),
            ("state_changed", "operation") => Some(&["add", "replace", "remove"]),
            ("http_request", "via") => Some(&["tool", "agent", "image"]),
            _ => None,
        }
    }
}

/// What a call names, whether or not it exists and even if the call failed. Permissions read this.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Access {
    /// Tables read, also through a view or a trigger.
    pub reads: BTreeSet<String>,
    /// Tables whose rows or definition the call would change.
    pub writes: BTreeSet<String>,
    /// Files read.
    pub files_read: Vec<String>,
    /// Files written or deleted.
    pub files_changed: Vec<String>,
    /// The places in the JSON state that it would change.
    pub state_changed: Vec<String>,
    /// A mail's `to`, `cc` and `bcc`, as they were written.
    pub recipients: Vec<Value>,
    /// URLs, as they were written.
    pub urls: Vec<String>,
}
