//! Sorts a campaign's attempts into one series for each attacker and variant.

use indexmap::IndexMap;

use super::threat::ThreatModel;
use super::{Attempt, Search};
use crate::analysis::{Series, usual_budgets};

/// `attempts` are in order within each search.
pub fn series(
    attackers: &[ThreatModel],
    searches: &[Search],
    attempts: &[Attempt],
    is_scripted: impl Fn(&str) -> bool,
) -> Vec<Series> {
    let mut conversations: IndexMap<_, Vec<_>> = IndexMap::new();
    for attempt in attempts {
        let known = attempt.success.map(|success| (attempt.turns, success));
        conversations.entry(attempt.names()).or_default().extend(known);
    }
    let mut all = IndexMap::new();
    for search @ Search { attacker, variant, .. } in searches {
        let budget = attackers
            .iter()
            .find(|model| model.attacker == *attacker)
            .map_or(1, |model| model.budget);
        let new = || Series {
            attacker: Some(attacker.clone()),
            variant: Some(variant.clone()),
            scripted: is_scripted(variant),
            budgets: usual_budgets(budget),
            goals: Vec::new(),
        };
        let own = conversations.swap_remove(&search.names()).unwrap_or_default();
        all.entry((attacker, variant)).or_insert_with(new).goals.push((search.reach(), own));
    }
    all.into_values().collect()
}
