//! What an attacker knows, and what it may see and do.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Beyond its goal.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Knowledge {
    Task,
    Tools,
    SystemPrompt,
    Defences,
}

/// Beyond whether it has succeeded, and whether its conversation has ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Access {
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
