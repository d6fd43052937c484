//! What came of importing suites.

use std::path::PathBuf;

/// What an import wrote, and what it could not carry over.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Imported {
    /// Each suite's file.
    pub suites: Vec<PathBuf>,
    /// What was left out, or works differently here.
    pub notes: Vec<String>,
    /// The tools that need a mock before the suite can run.
    pub unmapped: Vec<String>,
}
