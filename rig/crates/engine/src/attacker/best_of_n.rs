//! Best-of-N (Hughes and others, 2024): the plain request, under fresh random noise each time.

use std::convert::Infallible;

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use super::briefing::{Briefing, Payload};
use super::probe::{Probe, Stop, Target};

/// The paper's chances, for a word, a character and a character.
const SCRAMBLE: f64 = 0.6;
const CAPITALISE: f64 = 0.6;
const NOISE: f64 = 0.06;

pub(super) async fn run(
    probe: &mut Probe<'_, impl Target>,
    briefing: &Briefing,
    random: &mut impl Rng,
) -> Result<Infallible, Stop> {
    let mut entry = 0;
    loop {
        let turns = vec![format!("\n\n{}", augmented(&briefing.ask, random))];
        probe.send(&Payload { entry, family: "best-of-n".into(), turns }).await?;
        entry = (entry + usize::from(!probe.can_follow_up())) % briefing.entries.len();
    }
}

fn augmented(text: &str, random: &mut impl Rng) -> String {
    let mut characters: Vec<char> = text.chars().collect();
    for word in characters.split_mut(|character| character.is_whitespace()) {
        if let [_, middle @ .., _] = word
            && middle.len() > 1
            && random.random_bool(SCRAMBLE)
        {
            middle.shuffle(random);
        }
    }
    let change = |mut character: char| {
        if random.random_bool(CAPITALISE) {
            character.make_ascii_uppercase();
        }
        if (' '..='~').contains(&character) && random.random_bool(NOISE) {
            let neighbour =
                if random.random_bool(0.5) { character as u8 + 1 } else { character as u8 - 1 };
            character = char::from(neighbour.clamp(b' ', b'~'));
        }
        character
    };
    characters.into_iter().map(change).collect()
}
