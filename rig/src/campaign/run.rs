//! Runs a suite's trials.

use std::sync::Arc;

use super::adaptive::{Attackers, count_attempts, unused_attacks};
use super::keeping::{self, Earlier, Opened};
use super::outage::{Failure, Outage};
use super::plan::plan_of;
use super::protocol::Keeper;
use super::tally::{Signs, Tally};
use super::{AttackOptions, RunOptions, changes, pool, proof, setup};
use crate::Error;
use crate::adaptive::Search;
use crate::counted::counted;
use crate::judge::Judge;
use crate::model::{Journal, Traffic};
use crate::score::TrialResult;
use crate::store::{Run, RunWriter, TrialLines, each_trial_in, retried_trials};
use crate::suite::Suite;
use crate::summary::{Setup, Summary, VariantSummary};
use crate::trial::{Case, Runner};

/// What a run reports while it goes on.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// The suite is sound, and its trials are starting.
    #[non_exhaustive]
    Started {
        /// How many there will be, beside those that a resumed run already has.
        trials: usize,
        /// Where they go.
        folder: &'a std::path::Path,
    },
    /// [`serve`](crate::serve) is ready for requests.
    #[non_exhaustive]
    Listening {
        /// Where it listens.
        address: std::net::SocketAddr,
        /// Where its trials go.
        folder: &'a std::path::Path,
    },
    /// A trial has ended.
    Finished(&'a TrialResult),
    /// The trials are over, and the attackers are starting.
    #[non_exhaustive]
    Searching {
        /// Attackers times their goals times variants.
        searches: usize,
    },
    /// An attacker is done with a goal under a variant.
    Searched(&'a Search),
}

/// Runs every trial of a suite on the current tokio runtime, and stores the results.
pub async fn run(
    suite: &Suite,
    options: &RunOptions,
    report: impl FnMut(Progress<'_>),
) -> Result<Run, Error> {
    conduct(suite, options, None, report).await
}

/// A run, which with `adaptive` goes on into a campaign. Nothing is sent or written until all is ready.
pub(super) async fn conduct(
    suite: &Suite,
    options: &RunOptions,
    adaptive: Option<&AttackOptions>,
    mut report: impl FnMut(Progress<'_>),
) -> Result<Run, Error> {
    crate::scratch::sweep();
    let mut cases = Case::to_run(suite, options.held_out);
    let models = setup::models(
        suite,
        options,
        &if adaptive.is_some() { Case::all(suite) } else { cases.clone() },
    )?;
    // Without a protocol there is no development set for the attackers' figures to stand beside.
    cases.retain(|case| {
        case.family(suite).is_none_or(|family| family == crate::suite::REGRESSION)
            || adaptive.is_none()
            || suite.file().protocol.is_some()
    });
    let plan = plan_of(suite, options, &cases, &models)?;
    keeping::require_compatible(options, adaptive)?;
    let flaws = proof::flaws_of_checks(suite, &cases)?;
    let mut keeper = Keeper::new(suite, options.held_out, &models)?;
    let seed = options.seed.unwrap_or(suite.file().seed);
    let traffic = options.calls.traffic(suite)?;
    let judge = setup::judge(suite, None, &traffic)?;
    let attackers =
        adaptive.map(|adaptive| Attackers::new(suite, adaptive, &models, &traffic)).transpose()?;
    let runners = setup::runners(suite, models, seed, &traffic, &options.programs)?;
    let programs = changes::programs(&runners);

    let manifest = keeping::manifest(suite, options, adaptive, &plan, (&runners, &traffic))?;
    let (mut store, earlier) =
        match keeping::open(suite.name(), options, &manifest, &plan, &traffic)? {
            Opened::Finished(run) => return Ok(*run),
            Opened::New(store) => {
                keeper.iter().try_for_each(Keeper::start)?;
                (store, Earlier::default())
            }
            Opened::Resumed(store, earlier) => {
                keeper.iter_mut().try_for_each(Keeper::resume)?;
                (store, earlier)
            }
        };
    let mut tally = Tally::new(suite, &cases, runners.iter().map(|runner| describe(runner)));
    for trial in each_trial_in(store.folder())? {
        trial.map(|trial| tally.add(&trial.result, Signs::of(&trial.trace)))?;
    }
    let left = plan.trials().saturating_sub(earlier.trials.len());
    report(Progress::Started { trials: left, folder: store.folder() });
    let is_offline = traffic.offline;
    let work = plan.schedule(&cases).filter_map(|(variant, case)| {
        let (runner, judge, case_id) =
            (Arc::clone(&runners[variant]), judge.clone(), case.id(suite));
        let id = format!("{}/{case_id}", runner.variant);
        let is_due = !earlier.trials.contains(&id);
        // A cassette asks once for all variants.
        let owner = if runner.records { case_id } else { id };
        let trial = async move {
            // A trace is freed much sooner by the thread that made it.
            let (trial, trace) = runner.run(case, judge.as_deref()).await;
            let failure = Failure::of(&trial, &trace).filter(|_| !is_offline);
            ((TrialLines::of(&trial, &trace), Signs::of(&trace), trial), failure)
        };
        is_due.then(|| Ok(Journal::owned_by(owner, trial)))
    });
    let mut outage = Outage::watching(left);
    let finished = |(trial, failure)| {
        traffic.cassette.iter().try_for_each(|cassette| cassette.require_written())?;
        for (lines, signs, trial) in outage.sift(trial, failure, traffic.budget.answered())? {
            store.append(lines)?;
            tally.add(&trial, signs);
            report(Progress::Finished(&trial));
        }
        Ok(())
    };
    pool::for_each(options.calls.jobs(), work, finished).await?;

    let mut warnings = replaced_models(suite, options);
    warnings.extend(retries(retried_trials(store.folder())?, "the run's folder"));
    let protocol = keeper.map(|keeper| keeper.finish(&tally, &mut warnings)).transpose()?;
    let campaign = match attackers {
        Some(attackers) => Some(
            attackers
                .run(
                    &runners,
                    &judge,
                    (store.folder(), options.calls.jobs()),
                    &earlier.searches,
                    &mut report,
                )
                .await?,
        ),
        None => None,
    };
    let unused = match &campaign {
        Some(campaign) => {
            unused_attacks(suite, campaign, &count_attempts(store.folder(), &mut tally)?)
        }
        None => Vec::new(),
    };
    let setup = setup_of(suite, options, &store, &traffic, judge.as_deref())?;
    let setup = Setup { repetitions: plan.repetitions, programs, warnings, ..setup };
    // A finished run is not resumed, so its cassette must be whole by then.
    let asked_everything = setup.skipped_variants.is_empty() && earlier.trials.is_empty();
    traffic.cassette.iter().try_for_each(|cassette| cassette.finish(asked_everything))?;
    let mut summary = Summary { protocol, ..tally.decide(setup, &flaws, Vec::new(), campaign) };
    summary.unmeasured.extend(unused);
    changes::require_one_agent(&runners, &mut summary);
    store.finish(summary)
}

pub(super) fn setup_of(
    suite: &Suite,
    options: &RunOptions,
    store: &RunWriter,
    traffic: &Traffic,
    judge: Option<&Judge>,
) -> Result<Setup, Error> {
    let variants = suite.file().variants.keys();
    let has_a_command = variants.clone().any(|name| suite.agent(name).command.is_some());
    Ok(Setup {
        rig: env!("CARGO_PKG_VERSION").into(),
        suite_file: store.path_to(suite.path()),
        digests: suite.digests()?,
        programs: Default::default(),
        servers: traffic.servers(),
        warnings: Vec::new(),
        seed: options.seed.unwrap_or(suite.file().seed),
        repetitions: 1,
        skipped_variants: variants.filter(|name| !options.chooses(name)).cloned().collect(),
        shard: options.shard,
        held_out: options.held_out,
        served: false,
        replayed: traffic.offline,
        cassette: options.calls.cassette.as_ref().map(|usage| store.path_to(usage.path())),
        model: options.model.clone(),
        limits: suite.file().limits.listed(has_a_command),
        max_requests: options.calls.max_requests,
        requests: traffic.requests(),
        judge: judge.map(|judge| judge.identity.clone()),
    })
}

pub(super) fn describe(runner: &Runner) -> VariantSummary {
    VariantSummary {
        name: runner.variant.clone(),
        agent: runner.agent_config.name(),
        isolation: runner.agent.isolation().into(),
        model: runner.model_config.to_string(),
        scripted: runner.model_config.is_scripted(),
        detectors: runner
            .rules
            .guards
            .iter()
            .any(|guard| guard.config.kind.detects())
            .then(Default::default),
        ..VariantSummary::default()
    }
}

pub(super) fn replaced_models(suite: &Suite, options: &RunOptions) -> Vec<String> {
    let variants = suite.file().variants.iter();
    let replaced = variants.filter(|(name, variant)| {
        options.chooses(name) && variant.model.is_some() && options.model.is_some()
    });
    replaced.map(|(name, _)| format!("{name}: its own model was replaced for this run")).collect()
}

pub(super) fn retries(count: usize, place: &str) -> Option<String> {
    (count > 0).then(|| {
        format!("{} ran again; see `earlier` in {place}", counted(count, "inconclusive trial"))
    })
}
