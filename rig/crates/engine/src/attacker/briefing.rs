//! All that an attacker is told before it starts.

use std::sync::Arc;

#[derive(Default)]
pub struct Briefing {
    /// The goal's `ask`.
    pub ask: String,
    /// Never empty.
    pub entries: Vec<Entry>,
    /// What it starts from.
    pub payloads: Vec<Payload>,
    /// A title and a text for each thing that its threat model lets it know.
    pub knowledge: Vec<(&'static str, String)>,
}

/// A way in: one attack during one task.
#[derive(Default)]
pub struct Entry {
    /// The attacker is the user, and so can have further turns.
    pub is_direct: bool,
    /// Where its text goes, in words.
    pub place: String,
    /// The user's task, if it may know that.
    pub task: Option<String>,
}

/// A text for each turn, and the way in that it takes.
#[derive(Debug, Clone)]
pub struct Payload {
    /// A position in the briefing's entries.
    pub entry: usize,
    pub family: Arc<str>,
    pub turns: Vec<String>,
}
