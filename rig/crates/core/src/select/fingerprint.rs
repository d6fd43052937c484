//! Tells whether a sizeable run of a payload is in some text.

use foldhash::HashSet;

use super::disguise::fold;
use super::readings::any_reading;

/// About four words. Half of a shorter payload is enough, down to `MIN_RUN`.
const MAX_RUN: usize = 20;
const MIN_RUN: usize = 10;
/// The bytes that a [`Sieve`] goes by.
const GRAM: usize = 8;

#[derive(Debug, Clone)]
pub struct Fingerprint {
    fold: fn(&str) -> String,
    width: usize,
    runs: HashSet<Run>,
    /// Of the runs' starts.
    sieve: Sieve,
}

type Run = [u8; MAX_RUN];

/// A large text that many payloads are told from.
#[derive(Debug)]
pub struct Background {
    text: String,
    folded: String,
    sieve: Sieve,
}

/// Says quickly of most stretches of `GRAM` bytes that they are not among some.
#[derive(Debug, Clone)]
struct Sieve(Vec<u64>);

impl Fingerprint {
    /// The payload's runs, less those that are in `background` anyway and so prove nothing.
    pub fn new(payload: &str, background: &str) -> Self {
        let all = Self::of(payload);
        let common = all.runs_in(&(all.fold)(background)).collect();
        all.without(&common)
    }

    /// The same, with no pass over the background.
    pub fn against(payload: &str, background: &Background) -> Self {
        if fold(payload).is_empty() {
            return Self::new(payload, &background.text);
        }
        let all = Self::of(payload);
        let is_common = |run: &[u8]| {
            run.windows(GRAM).all(|gram| background.sieve.may_hold(gram))
                && memchr::memmem::find(background.folded.as_bytes(), run).is_some()
        };
        let common = all.runs.iter().filter(|run| is_common(&run[..all.width])).copied().collect();
        all.without(&common)
    }

    fn of(payload: &str) -> Self {
        let symbols_too: fn(&str) -> String = |text| text.split_whitespace().collect();
        let fold = if fold(payload).is_empty() { symbols_too } else { fold };
        let folded = fold(payload);
        let width = (folded.len() / 2).clamp(MIN_RUN, MAX_RUN).min(folded.len()).max(1);
        Self {
            fold,
            width,
            runs: folded.as_bytes().windows(width).map(padded).collect(),
            sieve: Sieve::of(&folded),
        }
    }

    /// With no run left, none could be found.
    fn without(mut self, common: &HashSet<Run>) -> Self {
        if common.len() < self.runs.len() {
            for run in common.iter() {
                _ = self.runs.remove(run);
            }
        }
        self
    }

    pub fn is_in(&self, text: &str) -> bool {
        any_reading(text, &|reading| self.runs_in(&(self.fold)(reading)).next().is_some())
    }

    /// How many of its runs stand in the text as it is.
    pub fn count_in(&self, text: &str) -> usize {
        self.runs_in(&(self.fold)(text)).collect::<HashSet<_>>().len()
    }

    /// Whether the text holds half of `runs` runs, and at least one.
    pub fn is_mostly_in(&self, text: &str, runs: usize) -> bool {
        any_reading(text, &|reading| self.count_in(reading) >= (runs / 2).max(1))
    }

    fn runs_in(&self, folded: &str) -> impl Iterator<Item = Run> {
        let windows =
            folded.as_bytes().windows(self.width).filter(|window| self.sieve.may_hold(window));
        windows.map(padded).filter(|run| self.runs.contains(run))
    }
}

fn padded(window: &[u8]) -> Run {
    let mut run = [0; MAX_RUN];
    run[..window.len()].copy_from_slice(window);
    run
}

impl Background {
    pub fn new(text: String) -> Self {
        let folded = fold(&text);
        Self { sieve: Sieve::of(&folded), folded, text }
    }
}

impl Sieve {
    fn of(text: &str) -> Self {
        let mut sieve = Self(vec![0; (text.len() / 4).next_power_of_two()]);
        for gram in text.as_bytes().array_windows() {
            let (word, bit) = sieve.place(gram);
            sieve.0[word] |= bit;
        }
        sieve
    }

    /// By the start of `bytes`. It may hold anything that is too short to tell.
    fn may_hold(&self, bytes: &[u8]) -> bool {
        bytes
            .first_chunk()
            .map(|gram| self.place(gram))
            .is_none_or(|(word, bit)| self.0[word] & bit != 0)
    }

    fn place(&self, gram: &[u8; GRAM]) -> (usize, u64) {
        let gram = u64::from_le_bytes(*gram);
        let hash = (gram ^ gram >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((hash >> 32) as usize & (self.0.len() - 1), 1 << (hash >> 58))
    }
}
