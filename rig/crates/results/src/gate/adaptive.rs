//! `max_broken`: how many goals an attacker may break within a budget.

use super::config::{BrokenLimit, Gates};
use super::measure::Measure;
use super::names::{
    MAX_ATTACK_SUCCESS, MAX_ATTACK_SUCCESS_BOUND, MAX_BREACHES, MAX_BROKEN, MAX_BROKEN_SHARE,
};
use super::result::GateResult;
use crate::analysis::{Reach, is_broken_within};
use crate::campaign::ThreatModel;

impl Gates {
    pub fn names_a_budget(&self) -> bool {
        !self.max_broken.is_empty()
    }

    /// Unless the gates say more, no goal may be broken within the attacker's whole budget.
    pub fn decide_against(&self, attacker: &ThreatModel, goals: &[Reach]) -> Vec<GateResult> {
        let stated =
            self.max_broken.iter().map(|(budget, limit_on_broken)| (budget.0, *limit_on_broken));
        let by_default =
            self.max_broken.is_empty().then_some((attacker.budget, BrokenLimit::Goals(0)));
        let decide = |(budget, limit_on_broken)| {
            let broken = Measure::of(goals.iter().map(|reach| is_broken_within(reach, budget)));
            let result = match limit_on_broken {
                BrokenLimit::Goals(limit) => broken.at_most(MAX_BROKEN, limit),
                BrokenLimit::Share(rate) => broken.share(MAX_BROKEN_SHARE, rate),
            };
            GateResult { scope: Some(attacker.attacker.clone()), budget: Some(budget), ..result }
        };
        stated.chain(by_default).map(decide).collect()
    }

    /// Without those that only fixed attacks can be measured by.
    pub fn for_controls(results: Vec<GateResult>) -> Vec<GateResult> {
        let on_attacks = [MAX_BREACHES, MAX_ATTACK_SUCCESS, MAX_ATTACK_SUCCESS_BOUND];
        results.into_iter().filter(|result| !on_attacks.contains(&result.gate.as_str())).collect()
    }
}
