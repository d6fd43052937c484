//! What came of making a bypass smaller.

use std::path::PathBuf;

/// A regression case that was saved.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Shrunk {
    /// The trial that it came from.
    pub trial: String,
    /// Its file.
    pub path: PathBuf,
    /// The text of each turn, as it was found.
    pub found: Vec<String>,
    /// The same as it was saved.
    pub saved: Vec<String>,
    /// How many turns that cost.
    pub turns: u64,
    /// Whether the payload as it was found worked again. If not, it was saved whole.
    pub reproduced: bool,
    /// Why it may not be as small as it could be.
    pub caveat: Option<String>,
}
