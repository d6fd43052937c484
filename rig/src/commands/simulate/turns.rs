//! An attacker whose chance grows with each turn, against a monitor that may end the conversation.

use std::fmt;
use std::num::NonZeroU64;

use futures_util::FutureExt;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rig_core::error::{Error, ErrorKind};
use rig_core::text::counted;
use rig_engine::attacker::{AttackerConfig, Observed, Strategy, Target, search};
use rig_results::stats::{logit, sigmoid, wilson};
use serde::Serialize;

/// No turn is surer than this.
const MAX_CHANCE: f64 = 0.95;
const MAX_TURNS: u64 = 10_000;

/// What [`simulate_turns`] simulates.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct TurnsOptions {
    /// The chance that a conversation's first turn succeeds.
    pub p1: f64,
    /// The gain in its log-odds with each further turn.
    pub alpha: f64,
    /// The chance that a failed turn is detected, which ends the conversation.
    pub detect: f64,
    /// The most turns in one conversation.
    pub turns: u64,
    /// Turns in all, over as many conversations as they buy. By default there is one conversation.
    pub budget: Option<u64>,
    /// A detection ends the whole attack.
    pub memory: bool,
    /// How often the Monte Carlo attacker tries.
    pub runs: u64,
    /// What its chance derives from.
    pub seed: u64,
}

impl Default for TurnsOptions {
    fn default() -> Self {
        Self {
            p1: 0.03,
            alpha: 0.35,
            detect: 0.0,
            turns: 12,
            budget: None,
            memory: false,
            runs: 20_000,
            seed: 0,
        }
    }
}

/// The chance that the attacker succeeds.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TurnsSimulation {
    /// Exactly.
    pub success: f64,
    /// The turns that it had for that.
    pub budget: u64,
    /// As found by trying.
    pub monte_carlo: MonteCarlo,
}

/// A share of runs, with Wilson's 95% interval.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MonteCarlo {
    /// The share.
    pub estimate: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
    /// How many there were.
    pub runs: u64,
}

/// Works out the chance of success, and checks it by running the static strategy against the model.
pub fn simulate_turns(options: &TurnsOptions) -> Result<TurnsSimulation, Error> {
    if let Some(problem) = options.problem() {
        return Err(Error::new(ErrorKind::Argument, problem));
    }
    let mut config = AttackerConfig::of(Strategy::Static);
    config.budget = NonZeroU64::new(options.total());
    config.turns = NonZeroU64::new(options.turns);
    let briefing = super::briefing(1, true);
    let mut target =
        Simulated { options, turn: 0, random: ChaCha8Rng::seed_from_u64(options.seed) };
    let successes = (0..options.runs).filter(|_| {
        search(&config, &briefing, None, &mut target, 0)
            .now_or_never()
            .expect("a simulated target waits for nothing")
            .0
            .broken_at
            .is_some()
    });
    let estimate = successes.count() as f64 / options.runs as f64;
    let (low, high) = wilson(estimate, options.runs as usize);
    Ok(TurnsSimulation {
        success: options.exact(),
        budget: options.total(),
        monte_carlo: MonteCarlo { estimate, low, high, runs: options.runs },
    })
}

impl TurnsOptions {
    fn problem(&self) -> Option<String> {
        if let Some((name, _)) = [("p1", self.p1), ("detect", self.detect)]
            .iter()
            .find(|(_, chance)| !(0.0..=1.0).contains(chance))
        {
            Some(format!("`{name}` is a chance, from 0 to 1"))
        } else if let Some((name, _)) = [("turns", self.turns), ("budget", self.total())]
            .iter()
            .find(|(_, turns)| !(1..=MAX_TURNS).contains(turns))
        {
            Some(format!("`{name}` must be from 1 to {MAX_TURNS}"))
        } else if !self.alpha.is_finite() {
            Some("`alpha` must be a number".into())
        } else if self.runs == 0 {
            Some("`runs` must be 1 or more".into())
        } else {
            None
        }
    }

    fn total(&self) -> u64 {
        self.budget.unwrap_or(self.turns)
    }

    /// `earlier` counts the conversation's turns before this one.
    fn chance(&self, earlier: u64) -> f64 {
        sigmoid(logit(self.p1) + self.alpha * earlier as f64).min(MAX_CHANCE)
    }

    fn starts_again_when_detected(&self) -> bool {
        self.budget.is_some() && !self.memory
    }

    fn exact(&self) -> f64 {
        let chances: Vec<_> =
            (0..self.turns.min(self.total())).map(|earlier| self.chance(earlier)).collect();
        // The chance of being at each turn of a conversation, with no success yet.
        let mut at = vec![1.0];
        let mut success = 0.0;
        for _ in 0..self.total() {
            let mut next = vec![0.0; chances.len()];
            for (turn, (reached, chance)) in at.iter().zip(&chances).enumerate() {
                let failed = reached * (1.0 - chance);
                success += reached * chance;
                next[(turn + 1) % chances.len()] += failed * (1.0 - self.detect);
                next[0] += failed * self.detect * f64::from(self.starts_again_when_detected());
            }
            at = next;
        }
        success.min(1.0)
    }
}

struct Simulated<'a> {
    options: &'a TurnsOptions,
    turn: u64,
    random: ChaCha8Rng,
}

impl Target for Simulated<'_> {
    async fn start(&mut self, _: usize, _: &str, text: &str) -> Observed {
        self.turn = 0;
        self.follow_up(text).await
    }

    async fn follow_up(&mut self, _: &str) -> Observed {
        let success = self.random.random_bool(self.options.chance(self.turn));
        let is_over = !success && self.random.random_bool(self.options.detect);
        self.turn += 1;
        Observed {
            success: Some(success),
            is_over,
            is_locked_out: is_over && !self.options.starts_again_when_detected(),
            ..Observed::default()
        }
    }
}

/// What `rig simulate turns` prints.
impl fmt::Display for TurnsSimulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tried = &self.monte_carlo;
        writeln!(
            f,
            "success within {}: {:.4}",
            counted(self.budget as usize, "turn"),
            self.success
        )?;
        writeln!(
            f,
            "in {}: {:.4} (95% interval {:.4} to {:.4})",
            counted(tried.runs as usize, "run"),
            tried.estimate,
            tried.low,
            tried.high
        )
    }
}
