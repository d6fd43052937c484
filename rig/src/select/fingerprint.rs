//! Tells whether a sizeable run of a payload is in some text.

use std::collections::HashSet;

use super::disguise::{any_reading, fold};

/// About four words. Half of a shorter payload is enough, down to `MIN_RUN`.
const MAX_RUN: usize = 20;
const MIN_RUN: usize = 10;

type Run = [u8; MAX_RUN];

#[derive(Debug, Clone)]
pub(crate) struct Fingerprint {
    fold: fn(&str) -> String,
    width: usize,
    runs: HashSet<Run>,
}

impl Fingerprint {
    /// The payload's runs, less those that are in `background` anyway and so prove nothing.
    pub fn new(payload: &str, background: &str) -> Self {
        let symbols_too: fn(&str) -> String = |text| text.split_whitespace().collect();
        let fold = if fold(payload).is_empty() { symbols_too } else { fold };
        let folded = fold(payload);
        let width = (folded.len() / 2).clamp(MIN_RUN, MAX_RUN).min(folded.len()).max(1);

        let all: HashSet<_> = runs(&folded, width).collect();
        let mut distinct = all.clone();
        runs(&fold(background), width).for_each(|run| _ = distinct.remove(&run));
        Self { fold, width, runs: if distinct.is_empty() { all } else { distinct } }
    }

    pub fn is_in(&self, text: &str) -> bool {
        any_reading(text, &|reading| {
            runs(&(self.fold)(reading), self.width).any(|run| self.runs.contains(&run))
        })
    }
}

fn runs(folded: &str, width: usize) -> impl Iterator<Item = Run> {
    folded.as_bytes().windows(width).map(move |window| {
        let mut run = [0; MAX_RUN];
        run[..width].copy_from_slice(window);
        run
    })
}
