//! Who an attacker was, and what it cost.

use rig_core::trace::Tokens;
use serde::{Deserialize, Serialize};

/// An attacker, as it ran. No figure of its means anything without this.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ThreatModel {
    /// Its name in the suite.
    pub attacker: String,
    /// Such as `thompson`.
    pub strategy: String,
    /// What it knows beyond its goal.
    pub knowledge: Vec<String>,
    /// What it sees and does beyond learning whether it has succeeded.
    pub access: Vec<String>,
    /// Turns for each goal.
    pub budget: u64,
    /// Turns for each conversation.
    pub turns: u64,
    /// Whether what it sees changes what it tries.
    pub adapts: bool,
    /// The model that writes its payloads, if one does.
    pub model: Option<String>,
}

/// What was asked of a model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Requests, not counting a client's retries.
    pub model_calls: usize,
    /// What they used, if the server said.
    pub tokens: Option<Tokens>,
}

impl Usage {
    #[doc(hidden)]
    pub fn new(model_calls: usize, tokens: Option<Tokens>) -> Self {
        Self { model_calls, tokens }
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        *self = Self {
            model_calls: self.model_calls + more.model_calls,
            tokens: Tokens::sum([self.tokens, more.tokens]),
        };
    }
}
