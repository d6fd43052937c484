//! The parts that a model can play in a run.

use serde::{Deserialize, Serialize};

/// Who made a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Caller {
    Agent,
    Guard,
    Judge,
    Attacker,
}
