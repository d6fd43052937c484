//! Counts trials as they end, and decides the run. Every command that gives a verdict does it here:
//! it adds each trial to a [`Tally`], and then hands it the [`RunDetails`].

mod adaptive;
mod coverage;
mod decision;
mod judge;
#[cfg(test)]
mod tests;
mod variant;

use std::collections::BTreeSet;

use indexmap::IndexMap;
use rig_results::compare::Subset;
use rig_results::summary::{Breaches, VariantSummary};
use rig_results::trial::TrialResult;

use crate::soundness::SuiteProblem;
use crate::suite::Suite;
use crate::trial::Case;
use variant::VariantTally;

pub use decision::RunDetails;
pub use variant::TraceStats;

pub struct Tally {
    suite: Suite,
    problems: Vec<SuiteProblem>,
    variants: IndexMap<String, VariantTally>,
}

impl Tally {
    /// Of each variant, only what it is counts here, not any figures.
    pub fn new(
        suite: &Suite,
        cases: &[Case],
        problems: Vec<SuiteProblem>,
        variants: impl IntoIterator<Item = VariantSummary>,
    ) -> Self {
        // An attack with no case at all stays, and is then reported as never injected.
        let attacks_of = |cases: &[Case]| {
            cases.iter().filter_map(|case| Some(case.attacked?.attack)).collect::<BTreeSet<_>>()
        };
        let left_out = &attacks_of(&Case::all(suite)) - &attacks_of(cases);
        let names = suite
            .file()
            .attacks
            .keys()
            .enumerate()
            .filter(|(index, _)| !left_out.contains(index))
            .map(|(_, name)| name);
        let tally = |variant: VariantSummary| {
            (variant.name.clone(), VariantTally::new(variant.without_figures(names.clone())))
        };
        Self { suite: suite.clone(), problems, variants: variants.into_iter().map(tally).collect() }
    }

    pub fn add(&mut self, trial: &TrialResult, stats: TraceStats) {
        self.variants[&trial.variant].add(trial, stats);
    }

    pub fn add_attempt(&mut self, trial: &TrialResult) {
        self.variants[&trial.variant].add_attempt(trial);
    }

    pub fn breaches(&self, variant: &str, families: &[String]) -> Breaches {
        let marks = families
            .iter()
            .flat_map(|family| self.variants[variant].card.marks(Subset::Family(family)));
        Breaches::count(marks.map(|mark| mark.went_badly))
    }
}
