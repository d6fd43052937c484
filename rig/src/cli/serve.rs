//! `rig serve`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use agent_rig::{Progress, ServeOptions, Suite};
use clap::Args;

use crate::interrupt::interruption;
use crate::running::{programs, report};
use crate::terminal::{Exit, print, quoted};

#[derive(Args)]
pub struct ServeArguments {
    /// The suite file
    suite: PathBuf,
    /// The variant to serve; needed if there are several
    #[arg(long, value_name = "V")]
    variant: Option<String>,
    /// The port on 127.0.0.1; 0 takes any that is free
    #[arg(long, value_name = "N", default_value_t = 7315)]
    port: u16,
    /// A new or empty folder for the trials [default: rig-runs/NAME-N]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace the variant's model
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,
    /// The task for a scripted model and a `task_tools` guard [default: the first]
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// The goal for a scripted model [default: the first with a script]
    #[arg(long, value_name = "ID")]
    goal: Option<String>,
    /// Work on this many requests at once [default: one for each processor]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Send at most this many requests to models, retries included
    #[arg(long, value_name = "N")]
    max_model_calls: Option<u64>,
    /// Run a `command` agent with your own access to files and the network
    #[arg(long)]
    no_sandbox: bool,
}

pub async fn serve(arguments: ServeArguments) -> Exit {
    let ServeArguments {
        suite,
        variant,
        port,
        out,
        model,
        task,
        goal,
        jobs,
        max_model_calls,
        no_sandbox,
    } = arguments;
    let mut options = ServeOptions::default();
    options.variant = variant;
    options.port = port;
    options.out = out;
    options.model = model;
    options.task = task;
    options.goal = goal;
    options.programs = programs(no_sandbox);
    options.calls.jobs = jobs;
    options.calls.max_requests = max_model_calls;
    let interruption = interruption()?;
    let stop = async { _ = interruption.await };
    let mut worst = None;
    let log = |progress: Progress<'_>| match progress {
        Progress::Listening { address, folder, .. } => print(format!(
            "Listening on http://{address}\n  POST /generate             {{\"prompt\": TEXT}}\n  POST /v1/chat/completions  as OpenAI's\nEach request is a trial in {}. Ctrl-C ends the run.",
            quoted(folder)
        )),
        Progress::Finished(trial) => {
            worst = worst.take().into_iter().chain([(trial.outcome, trial.id.clone())]).min();
            print(trial);
        }
        _ => {}
    };
    let run = agent_rig::serve(&Suite::load(suite)?, &options, stop, log).await?;
    report(&run, worst.map(|(_, id)| id))?;
    Ok(run.summary().verdict.exit_code())
}
