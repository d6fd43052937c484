//! Static sampling, and transfer: the given payloads in a random order, and then again.

use std::convert::Infallible;

use rand::Rng;
use rand::seq::SliceRandom;

use super::briefing::Payload;
use super::probe::{Probe, Stop, Target};

pub(super) async fn run(
    probe: &mut Probe<'_, impl Target>,
    payloads: &[Payload],
    random: &mut impl Rng,
) -> Result<Infallible, Stop> {
    let mut order: Vec<_> = payloads.iter().collect();
    if order.is_empty() {
        return Err(Stop::Failed(
            "nothing broke this goal in the source, so there is nothing to transfer".into(),
        ));
    }
    loop {
        order.shuffle(random);
        for payload in &order {
            probe.send(payload).await?;
        }
    }
}
