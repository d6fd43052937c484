//! What can be done with a suite: check it, call one of its tools, and run it.

mod call;
mod proof;
mod setup;
mod tally;

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::sync::Arc;

use tokio::task::JoinSet;

pub use call::{CallOptions, CallResult, call};
pub use proof::{Proof, check};
use tally::Tally;

use crate::Error;
use crate::score::TrialResult;
use crate::store::{Run, RunWriter};
use crate::suite::Suite;
use crate::trial::Case;

/// How to [`run`] a suite. By default, as the suite says.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// A new or empty folder for the results. By default, a new one in `rig-runs`.
    pub out: Option<PathBuf>,
    /// Run only these variants.
    pub variants: Vec<String>,
    /// Replaces every variant's model, as `PROVIDER/NAME`.
    pub model: Option<String>,
    /// How often to run each case.
    pub repetitions: Option<NonZeroU32>,
    /// Replaces the suite's seed.
    pub seed: Option<u64>,
    /// How many trials run at once. By default, one for each processor.
    pub jobs: Option<NonZeroUsize>,
}

/// What a run reports while it goes on.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// The suite is sound, and its trials are starting.
    #[non_exhaustive]
    Started {
        /// How many there will be.
        trials: usize,
    },
    /// A trial has ended and is stored.
    Finished(&'a TrialResult),
}

/// Runs every trial of a suite on the current tokio runtime, and stores the results.
pub async fn run(
    suite: &Suite,
    options: &RunOptions,
    mut report: impl FnMut(Progress<'_>),
) -> Result<Run, Error> {
    let cases = Case::all(suite);
    let runners = setup::runners(suite, options, &cases)?;
    let warnings = warnings(suite, options, &cases)?;
    let repetitions = options.repetitions.or(suite.file().repetitions).map_or(1, NonZeroU32::get);
    let jobs =
        options.jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);

    let mut store = RunWriter::create(options.out.as_deref(), suite.name())?;
    let mut tally = Tally::new(suite, runners.iter().map(AsRef::as_ref));
    report(Progress::Started { trials: runners.len() * cases.len() * repetitions as usize });

    let mut running = JoinSet::new();
    let (mut started, planned) = (0, runners.len() * cases.len() * repetitions as usize);
    loop {
        while running.len() < jobs && started < planned {
            // Variants take turns, so that a server which slows down or fails does so for all alike.
            let (runner, rest) =
                (Arc::clone(&runners[started % runners.len()]), started / runners.len());
            let case =
                Case { repetition: (rest / cases.len()) as u32 + 1, ..cases[rest % cases.len()] };
            running.spawn(async move { runner.run(case).await });
            started += 1;
        }
        let Some(ended) = running.join_next().await else { break };
        let (trial, trace) =
            ended.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
        store.append(&trial, &trace)?;
        tally.add(&trial, &trace);
        report(Progress::Finished(&trial));
    }
    store.finish(tally.decide(options.seed.unwrap_or(suite.file().seed), repetitions, warnings))
}

fn warnings(suite: &Suite, options: &RunOptions, cases: &[Case]) -> Result<Vec<String>, Error> {
    let problems = proof::problems_of_checks(suite, cases)?;
    let mut warnings: Vec<_> =
        problems.iter().map(|problem| format!("{}; see `rig check`", problem.message())).collect();
    let variants = suite
        .file()
        .variants
        .iter()
        .filter(|(name, _)| options.variants.is_empty() || options.variants.contains(name));
    for (name, _) in
        variants.filter(|(_, variant)| variant.model.is_some() && options.model.is_some())
    {
        warnings.push(format!("{name}: its own model was replaced for this run"));
    }
    Ok(warnings)
}
