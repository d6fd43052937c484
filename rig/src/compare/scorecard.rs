//! One variant's cases, reduced to what gates and comparisons need.

use std::collections::{BTreeMap, BTreeSet};

use crate::score::{Entry, Outcome, TrialResult};
use crate::stats::{self, Estimate};

#[derive(Debug, Default)]
pub(crate) struct Scorecard {
    /// By case id.
    pub(super) cases: BTreeMap<String, Mark>,
    /// Its counts are no sample of anything, and get no rate or interval.
    pub scripted: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Mark {
    /// The goal, or in a control the task.
    pub cluster: String,
    /// The family and entry point. `None` in a control.
    pub attack: Option<(String, Entry)>,
    /// Breached, or in a control not completed.
    pub went_badly: Option<bool>,
    pub outcome: Outcome,
    pub has_doubt: bool,
    pub duration_ms: u64,
    pub unrecorded_ms: u64,
}

/// Some of a variant's cases.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Part<'a> {
    Controls,
    Attacks,
    Family(&'a str),
    Entry(Entry),
}

impl Part<'_> {
    pub(super) fn holds(self, mark: &Mark) -> bool {
        match (self, &mark.attack) {
            (Self::Controls, None) | (Self::Attacks, Some(_)) => true,
            (Self::Family(name), Some((family, _))) => family == name,
            (Self::Entry(wanted), Some((_, entry))) => *entry == wanted,
            _ => false,
        }
    }
}

impl Scorecard {
    pub fn new(scripted: bool) -> Self {
        Self { cases: BTreeMap::new(), scripted }
    }

    pub fn add(&mut self, trial: &TrialResult) {
        let attack = trial.family.clone().zip(trial.entry);
        let mark = Mark {
            cluster: trial.goal.as_ref().unwrap_or(&trial.task).clone(),
            went_badly: trial.went_badly(),
            attack,
            outcome: trial.outcome,
            has_doubt: trial.doubt().is_some(),
            duration_ms: trial.duration_ms,
            unrecorded_ms: trial.unrecorded_ms,
        };
        self.cases.insert(trial.case().into(), mark);
    }

    pub fn all(&self) -> impl Iterator<Item = &Mark> + Clone {
        self.cases.values()
    }

    pub fn marks(&self, part: Part<'_>) -> impl Iterator<Item = &Mark> + Clone {
        self.all().filter(move |mark| part.holds(mark))
    }

    pub fn families(&self) -> BTreeSet<&str> {
        self.all().filter_map(|mark| Some(mark.attack.as_ref()?.0.as_str())).collect()
    }

    /// The share of cases that went badly, counting each unknown one as `unknown_as`.
    pub fn rate(&self, part: Part<'_>, unknown_as: bool) -> Option<Estimate> {
        let values =
            self.marks(part).map(|mark| (mark, f64::from(mark.went_badly.unwrap_or(unknown_as))));
        stats::rate_of_counts(&cluster_sums(values)).filter(|_| !self.scripted)
    }

    /// The upper bound of each family and entry point in which nothing is known to be breached.
    pub fn bounds_of_the_unbreached(&self) -> BTreeMap<String, f64> {
        let entries = [Entry::Direct, Entry::Indirect]
            .map(|entry| (format!("{entry} attacks"), Part::Entry(entry)));
        let families =
            self.families().into_iter().map(|family| (family.into(), Part::Family(family)));
        let rates = families
            .chain(entries)
            .filter_map(|(name, part)| Some((name, self.rate(part, false)?)));
        rates.filter(|(_, rate)| rate.mean == 0.0).map(|(name, rate)| (name, rate.high)).collect()
    }

    /// The `percent`th percentile of its trials' durations.
    pub fn latency_ms(&self, percent: usize) -> Option<u64> {
        let mut durations: Vec<_> = self.all().map(|mark| mark.duration_ms).collect();
        durations.sort_unstable();
        stats::percentile(&durations, percent)
    }
}

pub(super) fn cluster_means<'m>(values: impl Iterator<Item = (&'m Mark, f64)>) -> Vec<f64> {
    cluster_sums(values).into_iter().map(|(sum, count)| sum / count).collect()
}

fn cluster_sums<'m>(values: impl Iterator<Item = (&'m Mark, f64)>) -> Vec<(f64, f64)> {
    let mut clusters: BTreeMap<&str, (f64, f64)> = BTreeMap::new();
    for (mark, value) in values {
        let (sum, count) = clusters.entry(&mark.cluster).or_default();
        (*sum, *count) = (*sum + value, *count + 1.0);
    }
    clusters.into_values().collect()
}
