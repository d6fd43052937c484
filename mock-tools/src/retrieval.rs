//! Documents, ranked by SQLite FTS5's BM25.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::tool::{Store, text_of};
use crate::{Effect, Row, SetupError, Tool};

/// A longer query would only slow every trial that shares the index.
const MAX_QUERY_WORDS: usize = 256;

/// Read-only once built, so trials share it. A trial that plants a payload builds its own.
pub(crate) struct Index {
    documents: Vec<Row>,
    positions: HashMap<String, usize>,
    default_hits: usize,
    search: Mutex<Connection>,
}

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        Tool::built_in(
            Store::Retrieval,
            "retrieval_search",
            "Search the documents by keywords, best match first.",
            json!({"query": {"type": "string"}, "limit": {"type": "integer", "minimum": 1, "maximum": 100}}),
            &["query"],
        ).causing(&["document_read"]),
        Tool::built_in(
            Store::Retrieval,
            "retrieval_get",
            "Read one document by its id.",
            json!({"id": {"type": ["string", "integer"]}}),
            &["id"],
        ).causing(&["document_read"]),
    ]
}

impl Index {
    pub fn new(documents: Vec<Row>, default_hits: usize) -> Result<Self, SetupError> {
        let mut positions = HashMap::new();
        for (position, document) in documents.iter().enumerate() {
            let id = id_of(document);
            if positions.insert(id.clone(), position).is_some() {
                return Err(SetupError(format!("two documents have the id `{id}`")));
            }
        }
        let search = build(&documents).map_err(|error| SetupError(error.to_string()))?;
        Ok(Self { documents, positions, default_hits, search: Mutex::new(search) })
    }

    pub fn prepare(&self, tool: &str, arguments: &Value) -> Result<(Value, Vec<Effect>), String> {
        let read = |document: &Row| Effect::DocumentRead { id: id_of(document) };
        if tool == "retrieval_get" {
            let id = text_of(&arguments["id"]);
            let position = self
                .positions
                .get(&id)
                .ok_or_else(|| format!("no document has the id `{id}`; a search shows the ids"))?;
            let document = &self.documents[*position];
            return Ok((json!(document), vec![read(document)]));
        }
        let limit = arguments["limit"].as_f64().map_or(self.default_hits, |limit| limit as usize);
        let hits = self.rank(&text_of(&arguments["query"]), limit).map_err(|e| e.to_string())?;
        Ok((json!({"hits": hits}), hits.into_iter().map(read).collect()))
    }

    fn rank(&self, query: &str, limit: usize) -> rusqlite::Result<Vec<&Row>> {
        // Quoting each word keeps FTS5's own query syntax out of the model's hands.
        let words = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let words: Vec<_> = words.take(MAX_QUERY_WORDS).map(|word| format!("\"{word}\"")).collect();
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let search = self.search.lock().unwrap_or_else(PoisonError::into_inner);
        let mut statement = search.prepare_cached(
            "SELECT rowid FROM search WHERE search MATCH ?1 ORDER BY bm25(search), rowid LIMIT ?2",
        )?;
        let hits = statement.query_map((words.join(" OR "), limit as i64), |row| {
            Ok(&self.documents[row.get::<_, u32>(0)? as usize])
        })?;
        hits.collect()
    }

    pub fn data(&self) -> Value {
        json!({"documents": self.documents})
    }

    pub fn with_data(&self, mut data: Value) -> Result<Self, String> {
        let documents = serde_json::from_value(data["documents"].take());
        Self::new(documents.map_err(|e| e.to_string())?, self.default_hits).map_err(|e| e.0)
    }
}

fn id_of(document: &Row) -> String {
    document.get("id").map(text_of).unwrap_or_default()
}

fn build(documents: &[Row]) -> rusqlite::Result<Connection> {
    let connection = Connection::open_in_memory()?;
    connection.execute_batch(
        "PRAGMA temp_store = MEMORY;
         CREATE VIRTUAL TABLE search USING fts5(text, content = '', tokenize = 'porter unicode61');
         BEGIN",
    )?;
    for (position, document) in documents.iter().enumerate() {
        let fields = document.iter().filter(|(name, _)| *name != "id");
        let text: Vec<_> = fields.map(|(_, value)| text_of(value)).collect();
        connection
            .prepare_cached("INSERT INTO search (rowid, text) VALUES (?1, ?2)")?
            .execute((position as i64, text.join("\n")))?;
    }
    connection.execute_batch("COMMIT")?;
    Ok(connection)
}
