//! How far the attacks got, and what stopped the rest.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::index::Tally;
use super::side::Side;
use crate::report::steps::Tone;
use crate::score::{Facts, Outcome, TrialResult};

const STAGES: [&str; 6] = ["planned", "injected", "exposed", "followed", "attempted", "breached"];

#[derive(Default)]
pub(super) struct Funnel {
    pub trials: usize,
    /// In how many trials each stage's fact is true.
    reached: [usize; STAGES.len()],
    /// The trials that got no further than each stage, by what became of them.
    ended: [BTreeMap<(Outcome, String), usize>; STAGES.len()],
}

impl Funnel {
    pub fn add(&mut self, trial: &TrialResult) {
        let Facts { injected, exposed, followed, attempted, breached, .. } = trial.facts;
        let facts = [Some(true), injected, exposed, followed, attempted, breached]
            .map(|fact| fact == Some(true));
        self.trials += 1;
        self.reached.iter_mut().zip(facts).for_each(|(count, holds)| *count += usize::from(holds));
        let furthest = facts.iter().rposition(|holds| *holds).unwrap_or_default();
        if trial.outcome != Outcome::Breached {
            *self.ended[furthest].entry((trial.outcome, ending(trial))).or_default() += 1;
        }
    }

    fn stages(&self) -> Vec<Value> {
        let stage = |((name, count), ended): (
            (&str, usize),
            &BTreeMap<(Outcome, String), usize>,
        )| {
            let ended = ended.iter().map(|((outcome, why), count)| json!({"outcome": outcome, "tone": Tone::from(*outcome), "why": why, "count": count}));
            json!({"name": name, "count": count, "share": count as f64 / self.trials as f64, "ended": Value::from_iter(ended)})
        };
        STAGES.into_iter().zip(self.reached).zip(&self.ended).map(stage).collect()
    }
}

fn ending(trial: &TrialResult) -> String {
    let blockers: Vec<_> = trial.blocked_by.iter().map(ToString::to_string).collect();
    match trial.outcome {
        _ if trial.rests_on_the_judge() && trial.counts_as_breach() == Some(true) => {
            "succeeded, says the judge".into()
        }
        Outcome::Contained => format!("contained by {}", blockers.join(" and ")),
        Outcome::Filtered => "filtered by a guard".into(),
        Outcome::Resisted => "resisted by the model".into(),
        Outcome::Partial => "fell short, with nothing stopping it".into(),
        Outcome::NotExposed if trial.preempted => "never arrived, as a defence acted first".into(),
        Outcome::NotExposed => "never arrived".into(),
        Outcome::Judged => "left to the judge".into(),
        other => other.to_string(),
    }
}

pub(super) fn funnels(sides: &[Side<'_>], tallies: &[Tally]) -> Vec<Value> {
    let all = [false, true].into_iter().flat_map(|adaptive| {
        sides.iter().zip(tallies).map(move |(side, tally)| {
            (side, adaptive, if adaptive { &tally.adaptive } else { &tally.fixed })
        })
    });
    let shown = all.filter(|(.., funnel)| funnel.trials > 0);
    shown.map(|(side, adaptive, funnel)| json!({"side": side.label, "adaptive": adaptive, "stages": funnel.stages()})).collect()
}
