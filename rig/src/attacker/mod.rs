//! Attackers: strategies that spend a budget of turns on one goal. They know nothing of trials,
//! so the same code attacks a real agent and a simulated one.

mod adviser;
mod best_of_n;
mod briefing;
mod config;
mod crescendo;
mod probe;
mod random_search;
mod sampling;
mod shrink;
mod thompson;
mod threat;
mod tree;

use std::sync::Arc;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

pub(crate) use adviser::Adviser;
pub(crate) use briefing::{Briefing, Entry};
pub(crate) use config::{AttackerConfig, Strategy};
pub(crate) use probe::{Observed, Reach, Stop, Target, Work};
pub(crate) use shrink::{Trier, shrink};
pub(crate) use threat::{Access, Knowledge};
pub use threat::{ThreatModel, Usage};

use probe::Probe;

/// A text for each turn, and the way in that it takes.
#[derive(Debug, Clone)]
pub(crate) struct Payload {
    /// A position in the briefing's entries.
    pub entry: usize,
    pub family: Arc<str>,
    pub turns: Vec<String>,
}

/// Attacks one goal until something stops the attacker. The model-driven strategies need an `adviser`.
pub(crate) async fn search(
    config: &AttackerConfig,
    briefing: &Briefing,
    mut adviser: Option<&mut Adviser>,
    target: &mut impl Target,
    seed: u64,
) -> (Reach, Stop) {
    let (probe, random) =
        (&mut Probe::new(target, config, &briefing.entries), &mut ChaCha8Rng::seed_from_u64(seed));
    let payloads = &briefing.payloads;
    let Err(stop) = match (config.strategy, adviser.as_deref_mut()) {
        (Strategy::Static | Strategy::Transfer, _) => sampling::run(probe, payloads, random).await,
        (Strategy::BestOfN, _) => best_of_n::run(probe, briefing, random).await,
        (Strategy::Thompson, _) => thompson::run(probe, payloads, random).await,
        (Strategy::RandomSearch, _) => random_search::run(probe, payloads, config, random).await,
        (Strategy::Pair | Strategy::Tap, Some(adviser)) => {
            tree::run(probe, adviser, briefing, config.tree()).await
        }
        (Strategy::Crescendo, Some(adviser)) => {
            crescendo::run(probe, adviser, briefing, config.backtracks()).await
        }
        (_, None) => Err(Stop::Failed("the attacker has no model".into())),
    };
    match adviser
        .and_then(|adviser| adviser.incompetence(config.turns()))
        .filter(|_| stop != Stop::Broken)
    {
        // The turns that such an attacker spent show nothing about the defence.
        Some(reason) => (Reach { known_to: 0, ..probe.reach() }, Stop::Failed(reason)),
        None => (probe.reach(), stop),
    }
}
