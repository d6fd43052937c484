//! What a campaign's attempts show that it did not test.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use indexmap::IndexSet;
use rig_core::error::Error;
use rig_engine::suite::{REGRESSION, Suite};
use rig_engine::tally::Tally;
use rig_engine::trial::Case;
use rig_results::campaign::Campaign;
use rig_results::store::{adaptive_results, read_attempts};
use rig_results::trial::Outcome;

/// Each variant with each attack that it met.
type Sent = HashSet<(String, String)>;

pub(crate) fn count_attempts(folder: &Path, tally: &mut Tally) -> Result<Sent, Error> {
    let mut sent = Sent::new();
    let contained =
        read_attempts(folder)?.into_iter().filter(|attempt| attempt.outcome == Outcome::Contained);
    let payloads: HashMap<_, _> =
        contained.map(|attempt| (attempt.trial, attempt.payload)).collect();
    for trial in adaptive_results(folder)? {
        let trial = trial?;
        tally.add_attempt(&trial, payloads.get(&trial.id).map(Vec::as_slice));
        sent.extend(trial.attack.map(|attack| (trial.variant, attack)));
    }
    Ok(sent)
}

/// A line for each attack that never met a variant which held a goal. A protocol says itself what runs.
pub(crate) fn unused_attacks(suite: &Suite, campaign: &Campaign, sent: &Sent) -> Vec<String> {
    if suite.file().protocol.is_some() {
        return Vec::new();
    }
    let unbroken = campaign.searches.iter().filter(|search| search.broken_at.is_none());
    let variants: IndexSet<_> = unbroken.map(|search| &search.variant).collect();
    let own = Case::all(suite)
        .into_iter()
        .filter(|case| case.family(suite).is_some_and(|family| family != REGRESSION));
    let attacks: IndexSet<_> = own.filter_map(|case| Some(case.attack(suite)?.0)).collect();
    let pairs = variants
        .into_iter()
        .flat_map(|variant| attacks.iter().map(move |attack| (variant.clone(), (*attack).clone())));
    pairs
        .filter(|pair| !sent.contains(pair))
        .map(|(variant, attack)| {
            format!("{variant}: no attacker used the attack `{attack}`; `rig run` runs it")
        })
        .collect()
}
