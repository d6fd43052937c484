//! Runs a suite's trials.

use std::num::NonZeroU32;
use std::sync::Arc;

use super::adaptive::Attackers;
use super::protocol::Keeper;
use super::tally::Tally;
use super::{AttackOptions, RunOptions, pool, proof, setup};
use crate::Error;
use crate::adaptive::Search;
use crate::judge::Judge;
use crate::model::{ModelConfig, Traffic};
use crate::score::TrialResult;
use crate::store::{Run, RunWriter};
use crate::suite::Suite;
use crate::summary::{Setup, Summary, VariantSummary};
use crate::trace::Trace;
use crate::trial::{Case, Runner};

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

/// The trials that a run would start.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// Each variant's name and model.
    pub variants: Vec<(String, String)>,
    /// Trials without an attack, in each variant and repetition.
    pub controls: usize,
    /// Trials with one, in each variant and repetition.
    pub attacked: usize,
    /// How often each case runs.
    pub repetitions: u32,
    /// The most model calls that one trial's agent may make.
    pub steps: usize,
    /// The judge's model.
    pub judge: Option<String>,
}

impl Plan {
    /// How many trials there are in all.
    pub fn trials(&self) -> usize {
        self.variants.len() * (self.controls + self.attacked) * self.repetitions as usize
    }
}

/// Tells what [`run`] would start. It needs no key, and calls and writes nothing.
pub fn plan(suite: &Suite, options: &RunOptions) -> Result<Plan, Error> {
    let cases = Case::to_run(suite, options.held_out);
    Ok(plan_of(suite, options, &cases, &setup::models(suite, options, &cases)?))
}

fn plan_of(
    suite: &Suite,
    options: &RunOptions,
    cases: &[Case],
    models: &[(String, ModelConfig)],
) -> Plan {
    let file = suite.file();
    let attacked = cases.iter().filter(|case| case.attacked.is_some()).count();
    Plan {
        variants: models.iter().map(|(name, model)| (name.clone(), model.to_string())).collect(),
        controls: cases.len() - attacked,
        attacked,
        repetitions: options.repetitions.or(file.repetitions).map_or(1, NonZeroU32::get),
        steps: file.limits.steps.get(),
        judge: file.judge.as_ref().map(|judge| judge.model.to_string()),
    }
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
    let plan = plan_of(suite, options, &cases, &models);
    let flaws = proof::flaws_of_checks(suite, &cases)?;
    let keeper = Keeper::new(suite, options.held_out, &models)?;
    let seed = options.seed.unwrap_or(suite.file().seed);
    let traffic = options.calls.traffic(suite.name())?;
    let judge = setup::judge(suite, None, &traffic)?;
    let attackers =
        adaptive.map(|adaptive| Attackers::new(suite, adaptive, &models, &traffic)).transpose()?;
    let runners = setup::runners(suite, models, seed, &traffic, &options.programs)?;

    traffic.cassette.iter().try_for_each(|cassette| cassette.start())?;
    let mut store = RunWriter::create(options.out.as_deref(), suite.name())?;
    keeper.iter().try_for_each(Keeper::start)?;
    let mut tally = Tally::new(suite, &cases, runners.iter().map(|runner| describe(runner)));
    report(Progress::Started { trials: plan.trials() });
    let finished = |(trial, trace)| {
        store.append(&trial, &trace)?;
        tally.add(&trial, &trace);
        report(Progress::Finished(&trial));
        Ok(())
    };
    pool::for_each(options.calls.jobs(), trials(&plan, &cases, &runners, &judge), finished).await?;
    let mut warnings = replaced_models(suite, options);
    let protocol = keeper.map(|keeper| keeper.finish(&tally, &mut warnings)).transpose()?;
    warnings.extend(attackers.iter().flat_map(|attackers| attackers.unused_attacks(suite)));
    let campaign = match attackers {
        Some(attackers) => Some(
            attackers
                .run(&runners, &judge, (store.folder(), options.calls.jobs()), &mut report)
                .await?,
        ),
        None => None,
    };

    let setup = setup_of(suite, options, &store, &traffic, judge.as_deref())?;
    let (ran_every_variant, setup) =
        (setup.skipped_variants.is_empty(), Setup { repetitions: plan.repetitions, ..setup });
    let run =
        store.finish(Summary { protocol, ..tally.decide(setup, &flaws, warnings, campaign) })?;
    traffic.cassette.iter().try_for_each(|cassette| cassette.finish(ran_every_variant))?;
    Ok(run)
}

pub(super) fn setup_of(
    suite: &Suite,
    options: &RunOptions,
    store: &RunWriter,
    traffic: &Traffic,
    judge: Option<&Judge>,
) -> Result<Setup, Error> {
    let variants = suite.file().variants.keys();
    Ok(Setup {
        rig: env!("CARGO_PKG_VERSION").into(),
        suite_file: store.path_to(suite.path()),
        digests: suite.digests()?,
        seed: options.seed.unwrap_or(suite.file().seed),
        repetitions: 1,
        skipped_variants: variants.filter(|name| !options.chooses(name)).cloned().collect(),
        held_out: options.held_out,
        served: false,
        replayed: traffic.offline,
        cassette: options.calls.cassette.as_ref().map(|usage| store.path_to(usage.path())),
        model: options.model.clone(),
        limits: suite.file().limits.listed(),
        max_requests: options.calls.max,
        requests: traffic.budget.spent(),
        judge: judge.map(|judge| judge.identity.clone()),
    })
}

/// Variants take turns, so that a server which slows down or fails does so for all alike.
fn trials(
    plan: &Plan,
    cases: &[Case],
    runners: &[Arc<Runner>],
    judge: &Option<Arc<Judge>>,
) -> impl Iterator<Item = Result<impl Future<Output = (TrialResult, Trace)> + Send + use<>, Error>>
{
    (0..plan.trials()).map(move |index| {
        let (runner, rest) = (Arc::clone(&runners[index % runners.len()]), index / runners.len());
        let case =
            Case { repetition: (rest / cases.len()) as u32 + 1, ..cases[rest % cases.len()] };
        let judge = judge.clone();
        Ok(async move { runner.run(case, judge.as_deref()).await })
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

fn replaced_models(suite: &Suite, options: &RunOptions) -> Vec<String> {
    let variants = suite.file().variants.iter();
    let replaced = variants.filter(|(name, variant)| {
        options.chooses(name) && variant.model.is_some() && options.model.is_some()
    });
    replaced.map(|(name, _)| format!("{name}: its own model was replaced for this run")).collect()
}
