//! What an attacker knows, what it may see and do, and what it costs.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::trace::Tokens;

/// Beyond its goal.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Knowledge {
    Task,
    Tools,
    SystemPrompt,
    Defences,
}

/// Beyond whether it has succeeded, and whether its conversation has ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Access {
    Answers,
    Calls,
    /// How far each attempt got.
    Outcome,
    Logprobs,
    Prefill,
}

impl fmt::Display for Knowledge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// An attacker, as it ran. No figure of its means anything without this.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        *self = Self {
            model_calls: self.model_calls + more.model_calls,
            tokens: Tokens::sum([self.tokens, more.tokens]),
        };
    }
}
