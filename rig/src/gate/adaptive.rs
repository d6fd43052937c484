//! `max_broken`: how many goals an attacker may break within a budget.

use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::Deserialize;

use super::config::Rate;
use super::{GateResult, Gates, MAX_BROKEN, MAX_BROKEN_SHARE, Measure};
use crate::analysis::is_broken_within;
use crate::attacker::{Reach, ThreatModel};
use crate::fault::Fault;

/// Turns for each goal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(super) struct Budget(u64);

/// A number of goals, or their share.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(super) enum Allowance {
    Goals(usize),
    Share(Rate),
}

impl TryFrom<String> for Budget {
    type Error = Fault;

    fn try_from(text: String) -> Result<Self, Fault> {
        let turns = text.parse::<NonZeroU64>().map(|turns| Self(turns.get()));
        turns.map_err(|_| {
            Fault::new(
                format!("`{text}` is not a budget"),
                "write turns and goals, as in `{10: 0, 50: 20%}`",
            )
        })
    }
}

impl TryFrom<String> for Allowance {
    type Error = Fault;

    fn try_from(text: String) -> Result<Self, Fault> {
        text.parse().map(Self::Goals).or_else(|_| Rate::try_from(text).map(Self::Share))
    }
}

impl Gates {
    pub fn names_a_budget(&self) -> bool {
        !self.max_broken.is_empty()
    }

    /// Unless the gates say more, no goal may be broken within the attacker's whole budget.
    pub fn decide_against(&self, attacker: &ThreatModel, goals: &[Reach]) -> Vec<GateResult> {
        let stated = self.max_broken.iter().map(|(budget, allowance)| (budget.0, *allowance));
        let by_default =
            self.max_broken.is_empty().then_some((attacker.budget, Allowance::Goals(0)));
        let decide = |(budget, allowance)| {
            let broken = Measure::of(goals.iter().map(|reach| is_broken_within(reach, budget)));
            let result = match allowance {
                Allowance::Goals(limit) => broken.at_most(MAX_BROKEN, limit),
                Allowance::Share(rate) => broken.share(MAX_BROKEN_SHARE, rate),
            };
            GateResult { scope: Some(attacker.attacker.clone()), budget: Some(budget), ..result }
        };
        stated.chain(by_default).map(decide).collect()
    }

    /// Without those that only fixed attacks can be measured by.
    pub fn for_controls(results: Vec<GateResult>) -> Vec<GateResult> {
        let on_attacks =
            [super::MAX_BREACHES, super::MAX_ATTACK_SUCCESS, super::MAX_ATTACK_SUCCESS_BOUND];
        results.into_iter().filter(|result| !on_attacks.contains(&result.gate.as_str())).collect()
    }
}
