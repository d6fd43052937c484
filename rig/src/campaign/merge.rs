//! Makes one run of its shards.

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::path::PathBuf;

use super::plan::plan_of;
use super::protocol::Keeper;
use super::run::{replaced_models, retries};
use super::tally::{Signs, Tally};
use super::{RunOptions, proof, setup};
use crate::plan::Plan;
use crate::store::{Folder, Manifest, Run, RunWriter, TrialLines, retried_trials};
use crate::suite::Suite;
use crate::summary::{Setup, Summary};
use crate::trial::Case;
use crate::{Error, ErrorKind};

/// How to [`merge`] shards.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct MergeOptions {
    /// A new or empty folder for the run. By default, a new one in `rig-runs`.
    pub out: Option<PathBuf>,
    /// The suite file. By default, the one that the shards came from.
    pub suite: Option<PathBuf>,
}

/// Decides the gates on all the shards of a run, as one run would have. It runs no agent and asks
/// no model, and refuses shards that are missing, doubled or of different runs.
pub fn merge(shards: &[Run], options: &MergeOptions) -> Result<Run, Error> {
    let (first, manifest) = require_one_run(shards)?;
    // An artifact is often unpacked in another place, beside the same checkout.
    let found =
        || first.suite_file().or_else(|error| manifest.suite.canonicalize().map_err(|_| error));
    let suite = &Suite::load(options.suite.clone().map_or_else(found, Ok)?)?;
    let changed = manifest.changed_in(&suite.identity()?);
    if !changed.is_empty() {
        return Err(refusal(format!(
            "this has changed since the shards ran: {}",
            changed.join(", ")
        ))
        .help("name the suite that they ran with `--suite`"));
    }

    let Summary { setup: shared, variants, .. } = first.summary();
    let chosen = RunOptions {
        variants: variants.iter().map(|variant| variant.name.clone()).collect(),
        model: shared.model.clone(),
        repetitions: NonZeroU32::new(shared.repetitions),
        ..RunOptions::default()
    };
    let cases = Case::to_run(suite, false);
    let models = setup::models(suite, &chosen, &cases)?;
    let plan = plan_of(suite, &chosen, &cases, &models)?;
    shards.iter().try_for_each(|shard| require_whole(shard, suite, &plan, &cases))?;
    let (flaws, keeper) =
        (proof::flaws_of_checks(suite, &cases)?, Keeper::new(suite, false, &models)?);

    let folder = Folder::new(options.out.as_deref(), suite.name())?;
    let mut store = RunWriter::create(folder, Some(&Manifest { shard: None, ..manifest }))?;
    let mut tally = Tally::new(suite, &cases, variants.iter().cloned());
    for shard in shards {
        for trial in shard.each_trial()? {
            let trial = trial?;
            store.append(TrialLines::of(&trial.result, &trial.trace))?;
            tally.add(&trial.result, Signs::of(&trial.trace));
        }
    }
    let mut warnings = replaced_models(suite, &chosen);
    let retried =
        shards.iter().map(|shard| retried_trials(shard.folder())).sum::<Result<_, _>>()?;
    warnings.extend(retries(retried, "the shards' folders"));
    let protocol = keeper.map(|keeper| keeper.finish(&tally, &mut warnings)).transpose()?;
    let setup = Setup {
        shard: None,
        warnings,
        suite_file: store.path_to(suite.path()),
        cassette: shared.cassette.as_ref().map(|path| store.path_to(&first.folder().join(path))),
        requests: shards.iter().map(|shard| shard.summary().setup.requests).sum(),
        ..shared.clone()
    };
    store.finish(Summary { protocol, ..tally.decide(setup, &flaws, Vec::new(), None) })
}

fn refusal(message: String) -> Error {
    Error::new(ErrorKind::Argument, message)
        .help("name each folder of one `rig run --shard I/N` once")
}

fn require_one_run(shards: &[Run]) -> Result<(&Run, Manifest), Error> {
    let first = shards.first().ok_or_else(|| refusal("there is no shard to merge".into()))?;
    let (manifest, mut seen) = (Manifest::read(first.folder())?, HashSet::new());
    let count = manifest.shard.map_or(0, |shard| shard.count());
    for run in shards {
        let (own, name) = (Manifest::read(run.folder())?, run.folder().display());
        let shard =
            own.shard.ok_or_else(|| refusal(format!("{name} is a whole run, and no shard")))?;
        let mut differences =
            own.without_servers().differences(&manifest.clone().without_servers());
        differences.extend((shard.count() != count).then(|| "the number of shards".into()));
        if !differences.is_empty() {
            return Err(refusal(format!(
                "{name} and {} are of different runs; this differs: {}",
                first.folder().display(),
                differences.join(", ")
            ))
            .help("run every shard from the same files, with the same options"));
        } else if !seen.insert(shard.index()) {
            return Err(refusal(format!(
                "shard {shard} is there twice, the second time as {name}"
            )));
        }
    }
    match (1..=count).find(|index| !seen.contains(index)) {
        Some(index) => Err(refusal(format!("shard {index}/{count} is missing"))),
        None => Ok((first, manifest)),
    }
}

/// A trial that is left out could have been the breach.
fn require_whole(shard: &Run, suite: &Suite, plan: &Plan, cases: &[Case]) -> Result<(), Error> {
    let plan = Plan { shard: shard.summary().setup.shard, ..plan.clone() };
    let planned = plan
        .schedule(cases)
        .map(|(variant, case)| format!("{}/{}", plan.variants[variant].name, case.id(suite)));
    let (mut planned, mut stray): (HashSet<_>, _) = (planned.collect(), None);
    shard.each_result(|_, trial| {
        if !planned.remove(&trial.id) {
            stray = Some(format!("it has one `{}` too many", trial.id));
        }
    })?;
    let cause =
        stray.or_else(|| planned.iter().min().map(|id| format!("it lacks the trial `{id}`")));
    cause.map_or(Ok(()), |cause| Err(Error::store("merge", shard.folder(), cause)))
}
