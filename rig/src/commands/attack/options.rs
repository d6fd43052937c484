//! What `rig attack` can be told.

use std::num::NonZeroU64;

use rig_core::digest::digest;
use serde_json::json;

use crate::execution::RunOptions;

/// How to [`attack`](crate::attack). By default, with the suite's attackers, or else with Thompson sampling.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct AttackOptions {
    /// As for a run. `repetitions` applies to the controls and the fixed attacks.
    pub run: RunOptions,
    /// Run only these of the suite's attackers.
    pub attackers: Vec<String>,
    /// Run the suite's attackers that have this strategy, or a new one if none has.
    pub strategy: Option<String>,
    /// Replaces every attacker's turns for each goal.
    pub budget: Option<NonZeroU64>,
    /// Replaces every attacker's model, as `PROVIDER/NAME`.
    pub attacker_model: Option<String>,
}

impl AttackOptions {
    /// Of what chooses the attackers, so that a campaign is resumed only with the same ones.
    pub(super) fn digest(&self) -> String {
        digest(&json!([self.attackers, self.strategy, self.budget, self.attacker_model]))
    }
}
