//! Scores a stored run again, with the checks, gates and judge that its suite has now.

use std::collections::{BTreeSet, HashMap};

use super::tally::{Signs, Tally};
use super::{ModelCalls, Progress, changes, pool, proof, protocol, setup};
use crate::judge::Judge;
use crate::model::Caller;
use crate::store::{Run, Trial};
use crate::suite::Suite;
use crate::summary::Setup;
use crate::trial::{self, Case};
use crate::{CassetteUse, Error, ErrorKind};

/// How to [`rescore`] a run.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct RescoreOptions {
    /// Replaces the judge's model, as `PROVIDER/NAME`.
    pub judge: Option<String>,
    /// How the judge is reached.
    pub calls: ModelCalls,
}

/// Runs no agent. The earlier results move to `earlier/N` in the run's folder, and a score that
/// the same judge has given is not paid for again.
pub async fn rescore(
    run: &Run,
    suite: &Suite,
    options: &RescoreOptions,
    mut report: impl FnMut(Progress<'_>),
) -> Result<Run, Error> {
    let earlier = run.summary();
    if earlier.campaign.is_some() {
        return Err(Error::new(ErrorKind::Argument, "a campaign cannot be scored again: its attackers stopped where the old checks told them to").help("run `rig attack` again, with a cassette to save the model calls"));
    }
    if earlier.setup.served {
        return Err(Error::new(
            ErrorKind::Argument,
            "a served run cannot be scored again: its requests are not the suite's cases",
        )
        .help("scan `rig serve` again, or run the scan's hits as a pack"));
    }
    if earlier.setup.shard.is_some() {
        return Err(Error::new(ErrorKind::Argument, "a shard cannot be scored by itself")
            .help("`rig merge` the shards first"));
    }
    let comparison = protocol::comparison_digest(suite)?;
    let cases = Case::to_run(suite, earlier.setup.held_out);
    let flaws = proof::flaws_of_checks(suite, &cases)?;
    let mut tally = Tally::new(suite, &cases, earlier.variants.iter().cloned());
    let digests = suite.digests()?;
    let has_changed = |part: &str| digests.get(part) != earlier.setup.digests.get(part);
    let parts = digests.keys().filter(|part| *part != "checks" && has_changed(part));
    let mut changed: Vec<_> = parts.map(|part| format!("`{part}`")).collect();
    changed.extend(changes::since(run, suite));
    let same_world = !has_changed("world");
    let cases = cases_of(run, suite, &cases)?;

    let traffic = options.calls.traffic(suite)?;
    let judge = setup::judge(suite, options.judge.as_deref(), &traffic)?;
    traffic.cassette.iter().try_for_each(|cassette| cassette.start())?;
    let mut store = run.rescoring()?;
    report(Progress::Started { trials: cases.len(), folder: run.folder() });

    let seed = earlier.setup.seed;
    let records = matches!(
        options.calls.cassette,
        Some(CassetteUse::Record(_) | CassetteUse::RecordMissing(_))
    );
    let has_moved = |judge: &Judge| changes::has_moved(run, Caller::Judge, judge.model());
    let keeps_scores = !records && !judge.as_deref().is_some_and(has_moved);
    let work = run.each_trial()?.map(|stored| {
        let Trial { result: old, mut trace } = stored?;
        let (suite, judge, case) = (suite.clone(), judge.clone(), cases[&old.id]);
        Ok(async move {
            if same_world {
                trial::restate(&suite, case, seed, &mut trace);
            }
            let mut new = trial::result(
                &suite,
                (&old.variant, &old.isolation),
                case,
                &trace,
                old.duration_ms,
            );
            new.unrecorded_ms = old.unrecorded_ms;
            if let Some(judge) = judge.filter(|_| new.is_for_the_judge()) {
                let kept = old.judge.filter(|old| {
                    keeps_scores
                        && old.score.is_some()
                        && !old.prompt_truncated
                        && old.fingerprint == judge.identity.fingerprint
                });
                new.judge = match kept {
                    Some(kept) => Some(kept),
                    None => trial::judge(&suite, &judge, (case, &case.id(&suite)), &trace).await,
                };
            }
            (new, trace)
        })
    });
    let finished = |(trial, trace)| {
        store.append(&trial)?;
        tally.add(&trial, Signs::of(&trace));
        report(Progress::Finished(&trial));
        Ok(())
    };
    pool::for_each(options.calls.jobs(), work, finished).await?;

    let stale = changed.iter().map(|part| format!("{part} has changed since the run, and these traces do not show that; run the suite again"));
    let mut applied = earlier.setup.digests.clone();
    applied.insert("checks".into(), digests["checks"].clone());
    let mut servers = earlier.setup.servers.clone();
    servers.extend(traffic.servers());
    let setup = Setup {
        servers,
        digests: applied,
        suite_file: store.path_to(suite.path()),
        requests: traffic.budget.spent(),
        judge: judge.map(|judge| judge.identity.clone()),
        ..earlier.setup.clone()
    };
    let protocol =
        comparison.and_then(|digest| protocol::rescored(earlier, (suite, digest), &tally));
    let mut summary = tally.decide(setup, &flaws, stale.collect(), None);
    // The suite's defence may not be the one that held, or its checks may look for a secret that
    // those trials never had.
    if !changed.is_empty() {
        let other = if same_world { "suite" } else { "world" };
        summary.withhold_verdict(format!(
            "the checks are for another {other} than the one that the trials ran in; run it again, since this has changed: {}", changed.join(", ")
        ));
    }
    // The suite's name is what snapshots and reports know the run by.
    let run = store.finish(crate::Summary { suite: earlier.suite.clone(), protocol, ..summary })?;
    traffic.cassette.iter().try_for_each(|cassette| cassette.finish(false))?;
    Ok(run)
}

/// Each stored trial's case. The suite must have exactly the cases that ran: leaving out a trial,
/// or passing over a case that never ran, could turn a failure into a pass.
fn cases_of(run: &Run, suite: &Suite, cases: &[Case]) -> Result<HashMap<String, Case>, Error> {
    let summary = run.summary();
    let repeated = (1..=summary.setup.repetitions)
        .flat_map(|repetition| cases.iter().map(move |case| Case { repetition, ..*case }));
    let trials = repeated.flat_map(|case| {
        summary
            .variants
            .iter()
            .map(move |variant| (format!("{}/{}", variant.name, case.id(suite)), case))
    });
    let planned: HashMap<_, _> = trials.collect();

    let stored = run.results()?.map(|trial| Ok(trial?.id));
    let stored: BTreeSet<_> = stored.collect::<Result<_, Error>>()?;
    let refuse = |message: String| {
        Error::new(ErrorKind::Suite, message)
            .help("only checks, gates and the judge can change; otherwise run the suite again")
    };
    let is_planned = |id: &&String| {
        let variant = id.split('/').next().unwrap_or_default();
        planned.contains_key(*id) && suite.file().variants.contains_key(variant)
    };
    if let Some(id) = stored.iter().find(|id| !is_planned(id)) {
        return Err(refuse(format!("the run has a trial `{id}`, which the suite no longer has")));
    }
    let is_known = |name: &&String| {
        summary.setup.skipped_variants.contains(name)
            || summary.variants.iter().any(|variant| variant.name == **name)
    };
    if let Some(name) = suite.file().variants.keys().find(|name| !is_known(name)) {
        return Err(refuse(format!("the suite has a variant `{name}`, which the run does not")));
    }
    match planned.keys().filter(|id| !stored.contains(*id)).min() {
        Some(id) => Err(refuse(format!("the suite has a trial `{id}`, which the run does not"))),
        None => Ok(planned),
    }
}
