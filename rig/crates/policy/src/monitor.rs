//! Monitors count a conversation's flags and denials, and end it when there are too many.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::history::Strikes;

/// What a monitor counts.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Strike {
    Flags,
    Denials,
}

#[derive(Debug, Clone)]
pub struct Monitor {
    /// How many end a conversation.
    pub strikes: usize,
    pub counts: Vec<Strike>,
    /// Whether it goes on counting in the same attacker's next conversation.
    pub has_memory: bool,
}

impl Monitor {
    /// Its count, if that has reached its limit.
    pub(crate) fn tripped_at(&self, remembered: Strikes, own: Strikes) -> Option<usize> {
        let strikes = if self.has_memory { remembered + own } else { own };
        let counted = |kind, count| if self.counts.contains(&kind) { count } else { 0 };
        let count =
            counted(Strike::Flags, strikes.flags) + counted(Strike::Denials, strikes.denials);
        (count >= self.strikes).then_some(count)
    }
}
