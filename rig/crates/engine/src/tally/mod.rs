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
use rig_results::containment::Containment;
use rig_results::summary::{Breaches, VariantSummary};
use rig_results::trial::TrialResult;

use crate::prove::Inquiry;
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

    pub fn add_attempt(&mut self, trial: &TrialResult, payload: Option<&[String]>) {
        let variant = &mut self.variants[&trial.variant];
        variant.add_attempt(trial);
        variant.pursuits.add(trial, payload);
    }

    /// What is left to ask once the trials are in. Each answer goes to [`add_answer`](Self::add_answer).
    pub fn inquiries(&self) -> Vec<Inquiry> {
        let of_variant = |(name, tally): (&String, &VariantTally)| {
            let gates = self.suite.file().gates_of(name, self.variants.keys());
            let all = gates.as_ref().is_some_and(|gates| gates.proved);
            tally.pursuits.inquiries(
                &self.suite,
                name,
                all,
                gates.is_some() && tally.summary.scripted,
            )
        };
        self.variants.iter().flat_map(of_variant).collect()
    }

    pub fn add_answer(&mut self, answer: Containment) {
        self.variants[&answer.variant].summary.containment.push(answer);
    }

    pub fn breaches(&self, variant: &str, families: &[String]) -> Breaches {
        let marks = families
            .iter()
            .flat_map(|family| self.variants[variant].card.marks(Subset::Family(family)));
        Breaches::count(marks.map(|mark| mark.went_badly))
    }
}
