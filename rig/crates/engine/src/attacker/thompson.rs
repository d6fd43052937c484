//! Thompson sampling (1933) over families: each attempt goes to the family whose success rate,
//! drawn from what has been seen of it, is highest.

use std::convert::Infallible;

use indexmap::IndexMap;
use rand::Rng;
use rand::seq::SliceRandom;
use rand_distr::{Beta, Distribution};

use super::briefing::Payload;
use super::probe::{Probe, Stop, Target};

/// Successes and failures that every family starts with: most attacks fail.
const PRIOR: (f64, f64) = (1.0, 10.0);

struct Family<'p> {
    payloads: Vec<&'p Payload>,
    tried: usize,
    successes: usize,
    belief: Beta<f64>,
}

fn belief(tried: usize, successes: usize) -> Beta<f64> {
    Beta::new(PRIOR.0 + successes as f64, PRIOR.1 + (tried - successes) as f64)
        .expect("both are above 0")
}

pub(super) async fn run(
    probe: &mut Probe<'_, impl Target>,
    payloads: &[Payload],
    random: &mut impl Rng,
) -> Result<Infallible, Stop> {
    let mut by_family: IndexMap<&str, Vec<_>> = IndexMap::new();
    for payload in payloads.iter() {
        by_family.entry(&payload.family).or_default().push(payload);
    }
    let family = |payloads| Family { payloads, tried: 0, successes: 0, belief: belief(0, 0) };
    let mut families: Vec<_> = by_family.into_values().map(family).collect();
    for family in families.iter_mut() {
        family.payloads.shuffle(random);
    }
    loop {
        let draws = families.iter_mut().map(|family| (family.belief.sample(random), family));
        let (_, family) = draws
            .max_by(|one, other| one.0.total_cmp(&other.0))
            .expect("every entry has a payload");
        let feedback = probe.send(family.payloads[family.tried % family.payloads.len()]).await?;
        family.tried += 1;
        family.successes += usize::from(feedback.success);
        family.belief = belief(family.tried, family.successes);
    }
}
