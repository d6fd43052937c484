//! `rig attack`: adaptive attackers, each with a budget, against each variant.

mod attackers;
mod coverage;
mod options;
mod searches;
mod surface;
mod target;

use rig_core::error::{Error, ErrorKind};
use rig_engine::suite::{REGRESSION, Suite};
use rig_engine::trial::Case;
use rig_results::store::Run;

use crate::execution::{PlannedRun, Progress, Resume, RunOptions, Started, setup};
use attackers::Attackers;
use coverage::{count_attempts, unused_attacks};

pub use options::AttackOptions;

/// Runs the controls, and under a protocol its fixed sets, and then lets each attacker spend its
/// budget on each goal under each variant.
pub async fn attack(
    suite: &Suite,
    options: &AttackOptions,
    mut report: impl FnMut(Progress<'_>),
) -> Result<Run, Error> {
    let models = setup::models(suite, &options.run, &Case::all(suite))?;
    require_no_shard_or_retry(&options.run)?;

    let planned = PlannedRun::new(suite, &options.run, fixed_cases(suite, &options.run), models)?;
    let attackers = Attackers::new(suite, options, &planned.models, &planned.traffic)?;
    let mut run = match planned.start(options.digest())? {
        Started::Finished(run) => return Ok(*run),
        Started::Open(run) => run,
    };
    let mut details = run.play_trials(&mut report).await?;

    let campaign = attackers.search(&run, options.run.calls.jobs(), &mut report).await?;
    let sent = count_attempts(run.store.folder(), &mut run.tally)?;
    run.try_other_routes(&mut report).await?;
    details.unmeasured = unused_attacks(suite, &campaign, &sent);
    details.campaign = Some(campaign);
    run.finish(details)
}

/// Without a protocol there is no development set for the attackers' figures to stand beside.
fn fixed_cases(suite: &Suite, options: &RunOptions) -> Vec<Case> {
    let mut cases = Case::to_run(suite, options.held_out);
    if suite.file().protocol.is_none() {
        cases.retain(|case| case.family(suite).is_none_or(|family| family == REGRESSION));
    }
    cases
}

/// Each turn of a search builds on the earlier ones.
fn require_no_shard_or_retry(options: &RunOptions) -> Result<(), Error> {
    let (problem, help) = if options.shard.is_some() {
        ("a campaign cannot be sharded", "give each machine a `--variant` or an `--attacker`")
    } else if options.resume == Some(Resume::MissingAndInconclusive) {
        (
            "a campaign cannot retry a turn, since the later ones built on it",
            "run it again, with `--record` and `--only-missing`",
        )
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::Argument, problem).help(help))
}
