//! What a campaign adds to the decision.

use indexmap::IndexMap;

use crate::adaptive::{Campaign, Search};
use crate::attacker::ThreatModel;
use crate::counted::counted;
use crate::gate::{GateResult, Gates};
use crate::printable::excerpt;
use crate::suite::Suite;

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

pub(super) fn warnings<'a>(
    suite: &Suite,
    variants: impl Iterator<Item = &'a String>,
    campaign: Option<&Campaign>,
) -> Vec<String> {
    let file = suite.file();
    let Some(campaign) = campaign else {
        let unmeasured =
            variants.filter(|name| file.gates.get(*name).is_some_and(Gates::names_a_budget));
        return unmeasured
            .map(|name| format!("{name}: `max_broken` was not measured; `rig attack` does that"))
            .collect();
    };
    // One line for each attacker under each variant, with the first reason.
    let mut troubles: IndexMap<_, (usize, &str)> = IndexMap::new();
    for search in campaign.searches.iter().filter(|search| search.broken_at.is_none()) {
        let handicap = search.handicap.as_ref().filter(|_| search.failure.is_none());
        for (what, why) in [
            ("failed on", search.failure.as_ref()),
            ("had an inconclusive turn on", search.doubt.as_ref()),
            ("was weakened on", handicap),
        ] {
            why.into_iter().for_each(|why| {
                troubles.entry((&search.variant, &search.attacker, what)).or_insert((0, why)).0 += 1
            });
        }
    }
    let trouble = |((variant, attacker, what), (goals, why)): ((_, _, _), (_, &str))| {
        format!(
            "{variant}: `{attacker}` {what} {}, which is no sign that the defence held: {}",
            counted(goals, "goal"),
            excerpt(why, 400)
        )
    };
    let spared = file
        .goals
        .keys()
        .filter(|goal| campaign.searches.iter().all(|search| search.goal != **goal));
    let spared: Vec<_> = spared.map(|goal| format!("`{goal}`")).collect();
    let spared = (!spared.is_empty())
        .then(|| format!("no attacker pursued {}", excerpt(&spared.join(", "), 400)));
    troubles.into_iter().map(trouble).chain(spared).collect()
}
