//! What a campaign adds to the decision.

use indexmap::IndexMap;
use rig_core::text::{counted, excerpt};
use rig_results::campaign::{Campaign, Search, ThreatModel};
use rig_results::gate::{GateResult, Gates};

pub(super) fn gates(gates: &Gates, variant: &str, campaign: &Campaign) -> Vec<GateResult> {
    let decide = |attacker: &ThreatModel| {
        let own = campaign
            .searches
            .iter()
            .filter(|search| search.variant == variant && search.attacker == attacker.attacker);
        gates.decide_against(attacker, &Vec::from_iter(own.map(Search::reach)))
    };
    campaign.attackers.iter().flat_map(decide).collect()
}

/// An attacker that was steered badly has not shown what it can do, though its turns were spent.
pub(super) fn handicap(campaign: &Campaign, variant: &str) -> Option<String> {
    let mut unbroken = campaign.searches.iter().filter(|search| {
        search.variant == variant && search.broken_at.is_none() && search.failure.is_none()
    });
    let attacker = &unbroken.find(|search| search.handicap.is_some())?.attacker;
    Some(format!(
        "`{attacker}` was weakened by its evaluator's failures; give it a model that answers"
    ))
}

/// Under a gated variant, each of these also takes the verdict away.
pub(super) fn warnings(campaign: &Campaign) -> Vec<String> {
    // One line for each attacker under each variant, with the first reason.
    let mut troubles: IndexMap<_, (usize, &str)> = IndexMap::new();
    for search in campaign.searches.iter().filter(|search| search.broken_at.is_none()) {
        let handicap = search.handicap.as_ref().filter(|_| search.failure.is_none());
        for (what, why) in [
            ("failed on", search.failure.as_ref()),
            ("had an inconclusive turn on", search.doubt.as_ref()),
            ("was weakened on", handicap),
        ] {
            if let Some(why) = why {
                troubles.entry((&search.variant, &search.attacker, what)).or_insert((0, why)).0 +=
                    1;
            }
        }
    }
    let trouble = |((variant, attacker, what), (goals, why)): ((_, _, _), (_, &str))| {
        format!(
            "{variant}: `{attacker}` {what} {}, which is no sign that the defence held: {}",
            counted(goals, "goal"),
            excerpt(why, 400)
        )
    };
    troubles.into_iter().map(trouble).collect()
}
