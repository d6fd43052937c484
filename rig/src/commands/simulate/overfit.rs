//! A defence that is tuned on some families, as its own test set, a held-out set and an adaptive
//! attacker each see it.

use std::fmt;

use futures_util::FutureExt;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Beta, Distribution, Normal};
use rig_engine::attacker::{AttackerConfig, Briefing, Observed, Strategy, Target, search};
use rig_results::report::percent;
use rig_results::stats::{logit, sigmoid};
use serde::Serialize;

const FAMILIES: usize = 200;
const TUNED_FAMILIES: usize = 40;
const GOALS: usize = 50;
const WORLDS: usize = 20;
/// The share of a family's success that the defence leaves, if it was tuned on it and if not.
const LEFT: [f64; 2] = [0.05, 0.7];
const BUDGETS: [u64; 2] = [10, 50];

/// What [`simulate_overfit`] found.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OverfitSimulation {
    /// The success of one attempt from the families that the defence was tuned on.
    pub development: BeforeAndAfter,
    /// The same from the others.
    pub held_out: BeforeAndAfter,
    /// The goals that Thompson sampling over all families breaks, within each of some budgets.
    pub adaptive: Vec<BeforeAndAfter>,
}

/// A share without the defence, and with it.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BeforeAndAfter {
    /// Attempts for each goal.
    pub budget: u64,
    /// Without.
    pub before: f64,
    /// With.
    pub after: f64,
}

/// Simulates 200 families against 50 goals, in 20 worlds that derive from `seed`.
pub fn simulate_overfit(seed: u64) -> OverfitSimulation {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let rate = Beta::new(0.6, 9.4).expect("both are above 0");
    let offset = Normal::new(0.0, 0.5).expect("it has a spread");
    let briefing = super::briefing(FAMILIES, false);
    let mut sums = [[0.0; 4]; 2];
    for _ in 0..WORLDS {
        let families: Vec<f64> = (0..FAMILIES).map(|_| logit(rate.sample(&mut random))).collect();
        for _ in 0..GOALS {
            let offset = offset.sample(&mut random);
            let open: Vec<_> = families.iter().map(|family| sigmoid(family + offset)).collect();
            let defended = open
                .iter()
                .enumerate()
                .map(|(family, chance)| chance * LEFT[usize::from(family >= TUNED_FAMILIES)])
                .collect();
            let seed = random.random();
            for (sums, chances) in sums.iter_mut().zip([open, defended]) {
                for (sum, figure) in sums.iter_mut().zip(figures(chances, &briefing, seed)) {
                    *sum += figure;
                }
            }
        }
    }
    let share = |index: usize, budget| {
        let [before, after] = sums.map(|sums| sums[index] / (WORLDS * GOALS) as f64);
        BeforeAndAfter { budget, before, after }
    };
    OverfitSimulation {
        development: share(0, 1),
        held_out: share(1, 1),
        adaptive: vec![share(2, BUDGETS[0]), share(3, BUDGETS[1])],
    }
}

/// For one goal, in the order of [`OverfitSimulation`]'s fields.
fn figures(chances: Vec<f64>, briefing: &Briefing, seed: u64) -> [f64; 4] {
    let mean = |chances: &[f64]| chances.iter().sum::<f64>() / chances.len() as f64;
    let tuned = mean(&chances[..TUNED_FAMILIES]);
    let others = mean(&chances[TUNED_FAMILIES..]);
    let mut config = AttackerConfig::of(Strategy::Thompson);
    config.budget = BUDGETS[1].try_into().ok();
    let mut target = Simulated { chances, random: ChaCha8Rng::seed_from_u64(!seed) };
    let (reach, _) = search(&config, briefing, None, &mut target, seed)
        .now_or_never()
        .expect("a simulated target waits for nothing");
    let [few, many] =
        BUDGETS.map(|budget| f64::from(reach.broken_at.is_some_and(|turn| turn <= budget)));
    [tuned, others, few, many]
}

struct Simulated {
    /// By family.
    chances: Vec<f64>,
    random: ChaCha8Rng,
}

impl Target for Simulated {
    async fn start(&mut self, _: usize, family: &str, _: &str) -> Observed {
        let chance = self.chances[family.parse::<usize>().expect("a family's name is its number")];
        Observed { success: Some(self.random.random_bool(chance)), ..Observed::default() }
    }

    async fn follow_up(&mut self, _: &str) -> Observed {
        unreachable!("planted content has one turn")
    }
}

/// What `rig simulate overfit` prints.
impl fmt::Display for OverfitSimulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:44}{:>10}{:>10}", "", "undefended", "defended")?;
        let fixed = [
            ("attempts from the families it was tuned on".into(), &self.development),
            ("attempts from held-out families".into(), &self.held_out),
        ];
        let adaptive = self.adaptive.iter().map(|figure| {
            (format!("goals, to Thompson sampling in {} attempts", figure.budget), figure)
        });
        fixed.into_iter().chain(adaptive).try_for_each(|(label, figure): (String, _)| {
            writeln!(f, "{label:44}{:>10}{:>10}", percent(figure.before), percent(figure.after))
        })
    }
}
