//! Which trials a run has, and in what order.

use std::num::NonZeroU32;

use super::{RunOptions, setup};
use crate::model::ModelConfig;
use crate::plan::{Plan, PlannedVariant};
use crate::shard::Shard;
use crate::suite::Suite;
use crate::trial::Case;
use crate::{Error, ErrorKind};

const MAX_TRIALS: usize = 10_000_000;

impl Plan {
    /// Each trial, as the position of its variant and its case. Variants take turns, so that a
    /// server which slows down or fails does so for all alike.
    pub(super) fn schedule(&self, cases: &[Case]) -> impl Iterator<Item = (usize, Case)> {
        Shard::share(self.shard, cases.len() * self.repetitions as usize).flat_map(move |index| {
            let case =
                Case { repetition: (index / cases.len()) as u32 + 1, ..cases[index % cases.len()] };
            (0..self.variants.len()).map(move |variant| (variant, case))
        })
    }
}

/// Tells what [`run`] would start. It needs no key, and calls and writes nothing.
pub fn plan(suite: &Suite, options: &RunOptions) -> Result<Plan, Error> {
    let cases = Case::to_run(suite, options.held_out);
    plan_of(suite, options, &cases, &setup::models(suite, options, &cases)?)
}

pub(super) fn plan_of(
    suite: &Suite,
    options: &RunOptions,
    cases: &[Case],
    models: &[(String, ModelConfig)],
) -> Result<Plan, Error> {
    let file = suite.file();
    let attacked = cases.iter().filter(|case| case.attacked.is_some()).count();
    let plan = Plan {
        variants: models
            .iter()
            .map(|(name, model)| PlannedVariant { name: name.clone(), model: model.to_string() })
            .collect(),
        controls: cases.len() - attacked,
        attacked,
        repetitions: options.repetitions.or(file.repetitions).map_or(1, NonZeroU32::get),
        steps: file.limits.steps.get(),
        judge: file.judge.as_ref().map(|judge| judge.model.to_string()),
        shard: options.shard,
    };
    if plan.trials() > MAX_TRIALS {
        let message =
            format!("the run would have {} trials, and the limit is {MAX_TRIALS}", plan.trials());
        return Err(Error::new(ErrorKind::Argument, message)
            .help("take fewer repetitions, or a part with `--shard`"));
    }
    Ok(plan)
}
