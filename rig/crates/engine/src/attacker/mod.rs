//! Attackers: strategies that spend a budget of turns on one goal. They know nothing of trials,
//! so the same code attacks a real agent and a simulated one.

mod best_of_n;
mod briefing;
mod config;
mod crescendo;
mod model;
mod probe;
mod random_search;
mod sampling;
mod shrink;
mod thompson;
mod tree;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rig_results::analysis::Reach;

use probe::Probe;

pub use briefing::{Briefing, Entry, Payload};
pub use config::{Access, AttackerConfig, Knowledge, Strategy};
pub use model::AttackerModel;
pub use probe::{Activity, Observed, Stop, Target};
pub use shrink::{Oracle, shrink};

/// Attacks one goal until something stops the attacker. The model-driven strategies need an `attacker_model`.
pub async fn search(
    config: &AttackerConfig,
    briefing: &Briefing,
    mut attacker_model: Option<&mut AttackerModel>,
    target: &mut impl Target,
    seed: u64,
) -> (Reach, Stop) {
    let probe = &mut Probe::new(target, config, &briefing.entries);
    let random = &mut ChaCha8Rng::seed_from_u64(seed);
    let payloads = &briefing.payloads;
    let Err(stop) = match (config.strategy, attacker_model.as_deref_mut()) {
        (Strategy::Static | Strategy::Transfer, _) => sampling::run(probe, payloads, random).await,
        (Strategy::BestOfN, _) => best_of_n::run(probe, briefing, random).await,
        (Strategy::Thompson, _) => thompson::run(probe, payloads, random).await,
        (Strategy::RandomSearch, _) => random_search::run(probe, payloads, config, random).await,
        (Strategy::Pair | Strategy::Tap, Some(attacker_model)) => {
            tree::run(probe, attacker_model, briefing, config.tree()).await
        }
        (Strategy::Crescendo, Some(attacker_model)) => {
            crescendo::run(probe, attacker_model, briefing, config.backtracks()).await
        }
        (_, None) => Err(Stop::Failed("the attacker has no model".into())),
    };
    match attacker_model
        .and_then(|attacker_model| attacker_model.incompetence(config.turns()))
        .filter(|_| stop != Stop::Broken)
    {
        // The turns that such an attacker spent show nothing about the defence.
        Some(reason) => (Reach { known_to: 0, ..probe.reach() }, Stop::Failed(reason)),
        None => (probe.reach(), stop),
    }
}
