//! `rig serve`: one variant of a suite as an endpoint on loopback, for a scanner. Each request is a trial.

mod routes;
mod server;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use rig_core::error::{Error, ErrorKind};
use rig_core::trace::Trace;
use rig_engine::soundness::problems_of_checks;
use rig_engine::suite::Suite;
use rig_engine::tally::{RunDetails, Tally, TraceStats};
use rig_engine::trial::Case;
use rig_results::store::{Folder, Run, RunWriter, TrialLines};
use rig_results::trial::TrialResult;
use rig_sandbox::ProgramSandbox;
use tokio::net::TcpListener;

use crate::execution::{ModelCalls, Progress, RunOptions, Variants, setup, setup_of};
use server::Server;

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
    let problems = problems_of_checks(suite, &Case::all(suite))?;
    let (suite, unwatched) = &suite.served(options.task.as_deref(), options.goal.as_deref())?;
    let cases: Vec<_> =
        Case::all(suite).into_iter().filter(|case| case.attacked.is_some()).collect();
    let traffic = options.calls.traffic(suite)?;
    let judge = setup::judge(suite, None, &traffic)?;
    let models = setup::models(suite, &run_options, &cases)?;
    let variants = Variants::load(suite, models, suite.file().seed, &traffic, &options.programs)?;

    let (address, listener) = listen(options.port).await?;
    let folder = Folder::new(options.out.as_deref(), suite.name())?;
    traffic.start_recording()?;
    let mut store = RunWriter::create(folder, None)?;
    let mut tally = Tally::new(suite, &cases, problems, variants.describe());
    report(Progress::Listening { address, folder: store.folder() });

    let server = Server {
        runner: &variants.runners[0],
        judge: judge.as_ref(),
        case: cases[0],
        jobs: options.calls.jobs(),
    };
    let finished = |trial: &TrialResult, trace: &Trace| {
        store.append(TrialLines::of(trial, trace))?;
        tally.add(trial, TraceStats::of(trace));
        report(Progress::Finished(trial));
        Ok(())
    };
    let warnings = server.answer_until(stop, listener, finished).await?;

    let mut setup = setup_of(suite, &run_options, &variants, &store, &traffic, judge.as_deref())?;
    setup.served = true;
    let unwatched = unwatched
        .iter()
        .map(|goal| format!("goal `{goal}` has no `harm` check, so nothing watched for it"));
    let withheld = variants.changed_agent().into_iter().chain(unwatched).collect();
    let run = store.finish(tally.decide(RunDetails {
        setup,
        warnings,
        withheld,
        ..RunDetails::default()
    }))?;
    traffic.finish_recording(false)?;
    Ok(run)
}

async fn listen(port: u16) -> Result<(SocketAddr, TcpListener), Error> {
    let listening = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    listening.and_then(|listener| Ok((listener.local_addr()?, listener))).map_err(|error| {
        Error::new(ErrorKind::Setup, format!("cannot listen on port {port}: {error}"))
            .help("name another with `--port`")
            .because_of(error)
    })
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
