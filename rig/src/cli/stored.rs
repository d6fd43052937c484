//! `show`, `report`, `compare` and `rerun`, which look into what has run.

use std::path::{Path, PathBuf};

use agent_rig::{CompareOptions, RerunOptions, Run, Suite, Trial, printable_json};
use clap::Args;
use serde_json::json;

use crate::running::programs;
use crate::terminal::{Exit, SUCCESS, note, print, quoted};

#[derive(Args)]
pub struct CompareArguments {
    /// The run to compare against
    from: PathBuf,
    /// The run to compare
    to: PathBuf,
    /// One variant of each run [default: those of the same name]
    #[arg(long, num_args = 2, action = clap::ArgAction::Set, value_names = ["FROM", "TO"])]
    variants: Vec<String>,
    /// A new or empty folder for report.html [default: rig-runs/comparison-N]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print JSON, with every case that changed
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct RerunArguments {
    /// The suite file
    suite: PathBuf,
    /// The trial's id
    trial: String,
    /// The run that has it; needed for an attacker's, a scanner's or a held-out payload
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
    /// Replace the variant's model
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,
    /// Replace the judge's model
    #[arg(long, value_name = "PROVIDER/NAME")]
    judge: Option<String>,
    /// Replace the suite's seed
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Take every reply from this cassette, and ask no model
    #[arg(long, value_name = "FILE")]
    replay: Option<PathBuf>,
    /// Run a `command` agent with your own access to files and the network
    #[arg(long)]
    no_sandbox: bool,
    /// Print the trial and its trace as JSON
    #[arg(long)]
    json: bool,
}

pub fn compare(CompareArguments { from, to, variants, out, json }: CompareArguments) -> Exit {
    let from = Run::open(from)?;
    let to = Run::open(to)?;
    let mut options = CompareOptions::default();
    options.variants = <[_; 2]>::try_from(variants).ok().map(Into::into);
    let comparisons = agent_rig::compare(&from, &to, &options)?;
    let shown = comparisons.iter().map(|comparison| format!("{comparison:#}"));
    print(if json {
        printable_json(&json!({"comparisons": comparisons}))
    } else {
        shown.collect::<Vec<_>>().join("\n")
    });
    note(format!(
        "wrote {}",
        quoted(agent_rig::report_comparison(&from, &to, &comparisons, out.as_deref())?)
    ));
    Ok(SUCCESS)
}

pub fn report(folder: PathBuf) -> Exit {
    print(format!("Wrote {}", quoted(Run::open(folder)?.write_report(None)?)));
    Ok(SUCCESS)
}

pub async fn rerun(arguments: RerunArguments) -> Exit {
    let RerunArguments { suite, trial, from, model, judge, seed, replay, no_sandbox, json } =
        arguments;
    let mut options = RerunOptions::default();
    options.from = from;
    options.model = model;
    options.judge = judge;
    options.seed = seed;
    options.replay = replay;
    options.programs = programs(no_sandbox);
    let trial = agent_rig::rerun(&Suite::load(suite)?, &trial, &options).await?;
    print_trial(&trial, json);
    Ok(trial.result().verdict().exit_code())
}

fn print_trial(trial: &Trial, json: bool) {
    if json {
        print(printable_json(&json!({"trial": trial.result(), "events": trial.events()})));
    } else {
        print(trial);
    }
}

pub fn show(folder: &Path, trial: Option<&str>, json: bool) -> Exit {
    match (trial, json) {
        (Some(id), _) => print_trial(&Trial::open(folder, id)?, json),
        (None, true) => print(printable_json(&json!(Run::open(folder)?.summary()))),
        (None, false) => {
            let run = Run::open(folder)?;
            let mut trials = run.trials()?;
            trials.sort_by_key(|trial| trial.outcome);
            let mut attempts = run.attempts()?;
            attempts.sort_by_key(|attempt| attempt.outcome);
            let attempts = attempts.iter().map(|attempt| format!("{attempt:#}"));
            let lines: Vec<_> =
                trials.iter().map(|trial| format!("{trial:#}")).chain(attempts).collect();
            print(format!("{:#}\n{}", run.summary(), lines.join("\n")));
        }
    }
    Ok(SUCCESS)
}
