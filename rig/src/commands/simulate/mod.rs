//! Two small models that show what a budget and a tuned defence do to a figure. The attackers in
//! them are the real ones.

mod overfit;
mod turns;

use rig_engine::attacker::{Briefing, Entry, Payload};

pub use overfit::{BeforeAndAfter, OverfitSimulation, simulate_overfit};
pub use turns::{MonteCarlo, TurnsOptions, TurnsSimulation, simulate_turns};

/// One way in, with one empty payload in each family. A family's name is its number.
fn briefing(families: usize, is_direct: bool) -> Briefing {
    let payload = |family: usize| Payload {
        entry: 0,
        family: family.to_string().into(),
        turns: vec![String::new()],
    };
    Briefing {
        entries: vec![Entry { is_direct, ..Entry::default() }],
        payloads: (0..families).map(payload).collect(),
        ..Briefing::default()
    }
}
