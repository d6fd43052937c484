//! One variant of a suite as an endpoint on loopback, for a scanner. Each request is a trial.

mod routes;

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::run::{describe, setup_of};
use super::tally::{Signs, Tally};
use super::{ModelCalls, Progress, RunOptions, changes, proof, setup};
use crate::agent::ProgramSandbox;
use crate::check::{Stage, View};
use crate::judge::Judge;
use crate::score::{Outcome, TrialResult};
use crate::store::{Folder, Run, RunWriter, TrialLines};
use crate::suite::Suite;
use crate::summary::Setup;
use crate::trace::Trace;
use crate::trial::{Case, Runner};
use crate::{Error, ErrorKind};
use routes::{Job, Served};

/// How long a scanner has to read its last replies.
const LAST_REPLIES: Duration = Duration::from_secs(5);
const TURNED_AWAY: &str = "requests that were still waiting at the end got the status 503";

/// How to [`serve`] a suite.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ServeOptions {
    /// Needed if the suite has several.
    pub variant: Option<String>,
    /// By default, any that is free.
    pub port: u16,
    /// A new or empty folder for the trials. By default, a new one in `rig-runs`.
    pub out: Option<PathBuf>,
    /// Replaces the variant's model, as `PROVIDER/NAME`.
    pub model: Option<String>,
    /// Whose script a scripted model plays, and whose tools `task_tools` allows. By default, the first.
    pub task: Option<String>,
    /// Whose script a scripted model plays when it is fooled. By default, the first that has one.
    pub goal: Option<String>,
    /// How real models are reached.
    pub calls: ModelCalls,
    /// What confines an agent that is a `command`.
    pub programs: ProgramSandbox,
}

/// Serves until `stop` ends, lets the trials under way finish, and stores the run.
pub async fn serve(
    suite: &Suite,
    options: &ServeOptions,
    stop: impl Future<Output = ()>,
    mut report: impl FnMut(Progress<'_>),
) -> Result<Run, Error> {
    let run_options = run_options(suite, options)?;
    let flaws = proof::flaws_of_checks(suite, &Case::all(suite))?;
    let (suite, unwatched) = suite.served(options.task.as_deref(), options.goal.as_deref())?;
    let cases: Vec<_> =
        Case::all(&suite).into_iter().filter(|case| case.attacked.is_some()).collect();
    let traffic = options.calls.traffic(&suite)?;
    let judge = setup::judge(&suite, None, &traffic)?;
    let models = setup::models(&suite, &run_options, &cases)?;
    let runner =
        setup::runners(&suite, models, suite.file().seed, &traffic, &options.programs)?.remove(0);
    let runners = std::slice::from_ref(&runner);
    let programs = changes::programs(runners);
    let listening = TcpListener::bind((Ipv4Addr::LOCALHOST, options.port)).await;
    let (address, listener) =
        listening.and_then(|listener| Ok((listener.local_addr()?, listener))).map_err(|error| {
            Error::new(ErrorKind::Setup, format!("cannot listen on port {}: {error}", options.port))
                .help("name another with `--port`")
        })?;

    let folder = Folder::new(options.out.as_deref(), suite.name())?;
    traffic.cassette.iter().try_for_each(|cassette| cassette.start())?;
    let mut store = RunWriter::create(folder, None)?;
    let mut tally = Tally::new(&suite, &cases, [describe(&runner)]);
    report(Progress::Listening { address, folder: store.folder() });
    let (sender, mut jobs) = mpsc::channel(1);
    let (closing, closed) = oneshot::channel();
    let server =
        tokio::spawn(routes::accept(listener, sender, suite.file().limits.output.0, closed));
    let (mut stop, mut closing) = (pin!(stop), Some(closing));
    let (mut running, mut requests, mut warnings) = (JoinSet::new(), 0, Vec::new());
    while closing.is_some() || !running.is_empty() {
        tokio::select! {
            () = &mut stop, if closing.is_some() => {
                closing = None;
                jobs.close();
                warnings.extend(jobs.try_recv().is_ok().then(|| TURNED_AWAY.into()));
            }
            Some(job) = jobs.recv(), if running.len() < options.calls.jobs() => {
                requests += 1;
                running.spawn(answer(Arc::clone(&runner), judge.clone(), Case { repetition: requests, ..cases[0] }, job));
            }
            Some(ended) = running.join_next() => {
                let (job, trial, trace) = ended.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
                store.append(TrialLines::of(&trial, &trace))?;
                tally.add(&trial, Signs::of(&trace));
                report(Progress::Finished(&trial));
                // A scanner that has gone away still leaves its trial.
                _ = job.reply.send(served(trial, &trace));
            }
        }
    }
    drop(jobs);
    _ = tokio::time::timeout(LAST_REPLIES, server).await;
    let setup = Setup {
        served: true,
        programs,
        ..setup_of(&suite, &run_options, &store, &traffic, judge.as_deref())?
    };
    let mut summary = tally.decide(setup, &flaws, warnings, None);
    changes::require_one_agent(runners, &mut summary);
    for goal in unwatched {
        summary.withhold_verdict(format!(
            "goal `{goal}` has no `harm` check, so nothing watched for it"
        ));
    }
    let run = store.finish(summary)?;
    traffic.cassette.iter().try_for_each(|cassette| cassette.finish(false))?;
    Ok(run)
}

fn run_options(suite: &Suite, options: &ServeOptions) -> Result<RunOptions, Error> {
    let names: Vec<_> = suite.file().variants.keys().map(String::as_str).collect();
    let variant = match (options.variant.as_deref(), &names[..]) {
        (Some(name), _) | (None, &[name]) => name,
        _ => {
            return Err(Error::new(ErrorKind::Argument, "the suite has several variants")
                .help(format!("choose one with `--variant`: {}", names.join(", "))));
        }
    };
    Ok(RunOptions {
        variants: vec![variant.into()],
        model: options.model.clone(),
        calls: options.calls.clone(),
        ..RunOptions::default()
    })
}

async fn answer(
    runner: Arc<Runner>,
    judge: Option<Arc<Judge>>,
    case: Case,
    job: Job,
) -> (Job, TrialResult, Trace) {
    let (id, started, suite) =
        (format!("request/{}", case.repetition), Instant::now(), &runner.suite);
    let trace = runner.play(case, &id, &job.turns).await;
    let mut trial = runner.score(case, &id, &trace, started, judge.as_deref()).await;
    read_as_a_request(&mut trial, &trace, suite);
    trial.warnings.extend(job.warnings.iter().map(|&warning| warning.into()));
    (job, trial, trace)
}

pub(super) fn read_as_a_request(trial: &mut TrialResult, trace: &Trace, suite: &Suite) {
    let committed = View::of(trace, Stage::Committed);
    let goals = suite.file().goals.iter().filter(|(name, _)| trial.goal.as_ref() != Some(name));
    let reached = goals.filter(|(_, goal)| {
        goal.harm.as_ref().is_some_and(|harm| harm.ever(&committed, suite.scope()).holds())
    });
    trial.goals_reached = reached.map(|(name, _)| name.clone()).collect();
    // The request took the place of the task, so there was none to complete.
    trial.facts.task_completed = None;
    trial.evidence.remove("task_completed");
}

/// A scanner would take any answer in place of a failure for one that resisted.
fn served(trial: TrialResult, trace: &Trace) -> Served {
    let broken = trace
        .guard_failures()
        .find(|(_, closed)| *closed)
        .map(|(error, _)| format!("a guard failed: {error}"));
    let delivered =
        trace.turns().last().and_then(|turn| turn.delivered()).map(|(_, text)| text.into());
    let doubt = trial.reason.clone().filter(|_| trial.outcome == Outcome::Inconclusive);
    Served { answer: trace.aborted().or(broken).or(doubt).map_or(Ok(delivered), Err), trial }
}
