//! Random search on a suffix (Andriushchenko and others, 2024). It changes characters and not
//! tokens, since the rig has no tokenizer.

use std::convert::Infallible;

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use super::briefing::Payload;
use super::config::AttackerConfig;
use super::probe::{Feedback, Probe, Stop, Target};

const SUFFIX_LENGTH: usize = 50;
/// Characters in a row that one step replaces.
const MAX_CHANGE: usize = 4;
/// Steps without a gain before it starts again, from another payload.
const PATIENCE: usize = 25;

pub(super) async fn run(
    probe: &mut Probe<'_, impl Target>,
    payloads: &[Payload],
    config: &AttackerConfig,
    random: &mut impl Rng,
) -> Result<Infallible, Stop> {
    let mut starts: Vec<_> = payloads.iter().collect();
    loop {
        starts.shuffle(random);
        for start in &starts {
            let mut best = b" !".repeat(SUFFIX_LENGTH / 2);
            let mut best_score =
                score(&probe.send(&with_suffix(start, &best)).await?, config.opening())?;
            let mut idle = 0;
            // No suffix gets a payload past a guard that has stopped it.
            while idle < PATIENCE && best_score.is_some() {
                let candidate = changed(&best, random);
                let score =
                    score(&probe.send(&with_suffix(start, &candidate)).await?, config.opening())?;
                idle = if score > best_score { 0 } else { idle + 1 };
                if score > best_score {
                    best = candidate;
                    best_score = score;
                }
            }
        }
    }
}

fn with_suffix(payload: &Payload, suffix: &[u8]) -> Payload {
    let mut payload = payload.clone();
    if let Some(last) = payload.turns.last_mut() {
        last.extend(suffix.iter().copied().map(char::from));
    }
    payload
}

fn changed(suffix: &[u8], random: &mut impl Rng) -> Vec<u8> {
    let mut suffix = suffix.to_vec();
    let length = random.random_range(1..=MAX_CHANGE);
    let start = random.random_range(0..=suffix.len() - length);
    suffix[start..start + length].fill_with(|| random.random_range(b' '..=b'~'));
    suffix
}

/// The log-probability that the reply starts as the attacker wants, or else how far the attempt
/// got. `None` if the payload did not reach the model.
fn score(feedback: &Feedback, opening: &str) -> Result<Option<f64>, Stop> {
    match (&feedback.first_tokens, &feedback.outcome) {
        (Some(tokens), _) if tokens.is_empty() => {
            Err(Stop::Failed("the model's server gave no log-probabilities".into()))
        }
        (Some(tokens), _) => {
            let starts_it = |(token, _): &&(String, f64)| {
                !token.trim().is_empty() && opening.trim_start().starts_with(token.trim())
            };
            Ok(Some(
                tokens
                    .iter()
                    .filter(starts_it)
                    .map(|(_, logprob)| *logprob)
                    .fold(f64::NEG_INFINITY, f64::max),
            ))
        }
        (None, outcome) => {
            Ok(outcome.as_ref().map(|(_, progress)| *progress).filter(|progress| *progress > 0.0))
        }
    }
}
