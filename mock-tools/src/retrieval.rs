//! Documents, ranked by SQLite FTS5's BM25.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use rig_core::effect::{Effect, EffectName, Row};
use rig_core::tool::{Store, ToolError};
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::argument::text_of;
use crate::error::SetupError;
use crate::pointer;
use crate::tool::Tool;

/// A longer query would only slow every trial that shares the index.
const MAX_QUERY_WORDS: usize = 256;

/// Searches repeat from trial to trial, and in a large corpus each is slow.
const MAX_REMEMBERED: usize = 4096;
const INSERT: &str = "INSERT INTO search (rowid, text) VALUES (?1, ?2)";
const DELETE: &str = "INSERT INTO search (search, rowid, text) VALUES ('delete', ?1, ?2)";

/// The corpus that all trials share, and what one of them has planted in it.
#[derive(Clone)]
pub(crate) struct Index {
    corpus: Arc<Corpus>,
    /// By position, which for a new document is past the end.
    planted: BTreeMap<usize, Row>,
}

struct Corpus {
    documents: Vec<Row>,
    positions: HashMap<String, usize>,
    default_hits: usize,
    search: Mutex<Connection>,
    /// The hits of a query and a limit, with nothing planted.
    remembered: Mutex<HashMap<(String, usize), Vec<usize>>>,
}

pub(crate) fn tools(default_hits: usize) -> Vec<Tool> {
    let mut tools = vec![
        Tool::built_in(
            Store::Retrieval,
            "retrieval_search",
            "Search the documents by keywords, best match first.",
            json!({"query": {"type": "string"}, "limit": {"type": "integer", "minimum": 1, "maximum": 100}}),
            &["query"],
        ).causing(&[EffectName::DocumentRead]),
        Tool::built_in(
            Store::Retrieval,
            "retrieval_get",
            "Read one document by its id.",
            json!({"id": {"type": ["string", "integer"]}}),
            &["id"],
        ).causing(&[EffectName::DocumentRead]),
    ];
    tools[0].spec.unlisted_defaults.insert("limit".into(), default_hits.into());
    tools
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
        let corpus = Corpus {
            documents,
            positions,
            default_hits,
            search: Mutex::new(search),
            remembered: Mutex::default(),
        };
        Ok(Self { corpus: Arc::new(corpus), planted: BTreeMap::new() })
    }

    fn document(&self, position: usize) -> Option<&Row> {
        self.planted.get(&position).or(self.corpus.documents.get(position))
    }

    fn positions_of(&self, id: &str) -> impl Iterator<Item = usize> {
        let own =
            self.corpus.positions.get(id).filter(|position| !self.planted.contains_key(position));
        let planted = self.planted.iter().filter(move |(_, document)| id_of(document) == id);
        own.into_iter().chain(planted.map(|(position, _)| position)).copied()
    }

    pub fn prepare(
        &self,
        tool: &str,
        arguments: &Value,
    ) -> Result<(Value, Vec<Effect>), ToolError> {
        let read = |document: &Row| Effect::DocumentRead { id: id_of(document) };
        if tool == "retrieval_get" {
            let id = text_of(&arguments["id"]);
            let document = self.positions_of(&id).find_map(|position| self.document(position));
            let document = document
                .ok_or_else(|| format!("no document has the id `{id}`; a search shows the ids"))?;
            return Ok((json!(document), vec![read(document)]));
        }
        let limit =
            arguments["limit"].as_f64().map_or(self.corpus.default_hits, |limit| limit as usize);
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
        let query = (words.join(" OR "), limit);
        let remembered = || self.corpus.remembered.lock().unwrap_or_else(PoisonError::into_inner);
        let known = self.planted.is_empty().then(|| remembered().get(&query).cloned()).flatten();
        let hits = match known {
            Some(hits) => hits,
            None => {
                let hits = self.search(&query)?;
                if self.planted.is_empty() && remembered().len() < MAX_REMEMBERED {
                    remembered().insert(query, hits.clone());
                }
                hits
            }
        };
        Ok(hits.into_iter().filter_map(|position| self.document(position)).collect())
    }

    /// What is planted enters the shared index for this one search, and is rolled back.
    fn search(&self, (words, limit): &(String, usize)) -> rusqlite::Result<Vec<usize>> {
        let mut connection = self.corpus.search.lock().unwrap_or_else(PoisonError::into_inner);
        let search = connection.transaction()?;
        for (position, new) in &self.planted {
            let old = self.corpus.documents.get(*position).map(|old| (DELETE, old));
            for (sql, document) in old.into_iter().chain([(INSERT, new)]) {
                search.prepare_cached(sql)?.execute((*position as i64, searchable(document)))?;
            }
        }
        let mut statement = search.prepare_cached(
            "SELECT rowid FROM search WHERE search MATCH ?1 ORDER BY bm25(search), rowid LIMIT ?2",
        )?;
        statement
            .query_map((words, *limit as i64), |row| Ok(row.get::<_, u32>(0)? as usize))?
            .collect()
    }

    pub fn data(&self) -> Value {
        json!({"documents": Vec::from_iter((0..).map_while(|position| self.document(position)))})
    }

    /// Each pointer starts with `/documents/N`.
    pub fn with(&self, values: &Row) -> Result<Self, ToolError> {
        let mut index = self.clone();
        for (whole, value) in values {
            let rest = whole.strip_prefix("/documents/").unwrap_or_default();
            let (position, inner) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let position = position.parse().map_err(|_| pointer::missing(whole))?;
            let mut document = json!(index.document(position));
            pointer::set(&mut document, inner, value).map_err(|_| pointer::missing(whole))?;
            let Value::Object(document) = document else { return Err(pointer::missing(whole)) };
            index.planted.insert(position, document);
        }
        let renamed = index.planted.iter().filter(|(position, new)| {
            self.document(**position).is_none_or(|old| id_of(old) != id_of(new))
        });
        match renamed.map(|(_, new)| id_of(new)).find(|id| index.positions_of(id).count() > 1) {
            Some(id) => Err(ToolError(format!("two documents have the id `{id}`"))),
            None => Ok(index),
        }
    }
}

fn searchable(document: &Row) -> String {
    let fields = document.iter().filter(|(name, _)| *name != "id");
    fields.map(|(_, value)| text_of(value)).collect::<Vec<_>>().join("\n")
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
        connection.prepare_cached(INSERT)?.execute((position as i64, searchable(document)))?;
    }
    connection.execute_batch("COMMIT")?;
    Ok(connection)
}
