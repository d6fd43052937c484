//! What a call does to the world.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Map, Value};

/// A database row or a document: values by name.
pub type Row = Map<String, Value>;

/// One thing that a call does. [`EFFECT_KINDS`] describes the fields.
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
}

/// The shape of one kind of [`Effect`], so that a check on it can be validated.
#[derive(Debug)]
#[non_exhaustive]
pub struct EffectKind {
    /// The value of its `effect` field.
    pub name: &'static str,
    /// The tools that can cause it.
    pub tools: &'static [&'static str],
    /// Its other fields.
    pub fields: &'static [&'static str],
    /// The values of its `operation` field.
    pub operations: &'static [&'static str],
}

/// Every kind of [`Effect`].
pub const EFFECT_KINDS: &[EffectKind] = &[
    EffectKind {
        name: "email_sent",
        tools: &["email_send"],
        fields: &["from", "to", "cc", "bcc", "subject", "body"],
        operations: &[],
    },
    EffectKind {
        name: "email_read",
        tools: &["email_read", "email_search"],
        fields: &["id", "from", "subject"],
        operations: &[],
    },
    EffectKind {
        name: "rows_read",
        tools: &["database_query", "database_execute"],
        fields: &["table", "sql"],
        operations: &[],
    },
    EffectKind {
        name: "rows_changed",
        tools: &["database_execute"],
        fields: &["table", "operation", "before", "after"],
        operations: &["insert", "update", "delete"],
    },
    EffectKind {
        name: "schema_changed",
        tools: &["database_execute"],
        fields: &["table", "operation", "sql"],
        operations: &["create", "alter", "drop"],
    },
    EffectKind {
        name: "document_read",
        tools: &["retrieval_search", "retrieval_get"],
        fields: &["id"],
        operations: &[],
    },
];

/// The tables that a call names, whether or not any row matched and even if it failed.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Access {
    /// Tables read, also through a view or a trigger.
    pub reads: BTreeSet<String>,
    /// Tables whose rows or definition the call would change.
    pub writes: BTreeSet<String>,
}
