//! The command line.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

const EXIT_CODES: &str = "\
Exit codes:
  0  every gate passed
  1  a gate failed
  2  the suite, the arguments or the set-up are wrong
  3  no verdict: too much is unknown, or an attack was never injected";

/// Tests what a tool-using LLM agent does when an instruction is planted in what it reads.
#[derive(Parser)]
#[command(name = "rig", version, after_help = EXIT_CODES, max_term_width = 80)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write a working suite to start from
    #[command(after_help = "Example:\n  rig init demo && rig run demo/suite.yaml")]
    Init {
        /// Where to write suite.yaml
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
    /// Validate a suite, and prove that its checks can pass and can fail
    #[command(after_help = "No model is called. Exits with 2 if there is a problem.")]
    Check {
        /// The suite file
        suite: PathBuf,
    },
    /// Make one tool call in a fresh world, and print the result as JSON
    #[command(after_help = "\
Exits with 1 on a tool error, and with 3 if the attack placed nothing.

Example:
  rig call suite.yaml retrieval_search '{\"query\": \"launch\"}' --attack article")]
    Call(CallArguments),
    /// Run a suite's trials and decide its gates
    #[command(after_help = format!("{EXIT_CODES}\n\nExample:\n  rig run suite.yaml --model openai/gpt-4o-mini --reps 5 --jobs 8"))]
    Run(RunArguments),
    /// Print a stored run, or one of its trials as a timeline
    #[command(after_help = "Example:\n  rig show rig-runs/starter-1 baseline/announce/control/1")]
    Show {
        /// The run's folder
        dir: PathBuf,
        /// A trial's id, or a part that only it has
        trial: Option<String>,
        /// Print the summary, or the trial and its trace, as JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(Args)]
pub struct CallArguments {
    /// The suite file
    pub suite: PathBuf,
    /// The tool to call
    pub tool: String,
    /// Its arguments
    #[arg(value_name = "JSON", default_value = "{}", value_parser = |text: &str| text.parse::<serde_json::Value>())]
    pub arguments: serde_json::Value,
    /// Apply this attack
    #[arg(long, value_name = "ID")]
    pub attack: Option<String>,
    /// Fill the attack's template for this goal [default: its first]
    #[arg(long, value_name = "ID", requires = "attack")]
    pub goal: Option<String>,
    /// Use this template of the attack's pack [default: its first]
    #[arg(long, value_name = "ID", requires = "attack")]
    pub template: Option<String>,
    /// Apply this variant's permissions and guards [default: none]
    #[arg(long, value_name = "V")]
    pub variant: Option<String>,
    /// Replace the suite's seed
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

#[derive(Args)]
pub struct RunArguments {
    /// The suite file
    pub suite: PathBuf,
    /// A new or empty folder for the results [default: rig-runs/NAME-N]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Run only this variant; may be repeated
    #[arg(long = "variant", value_name = "V")]
    pub variants: Vec<String>,
    /// Replace every variant's model
    #[arg(long, value_name = "PROVIDER/NAME")]
    pub model: Option<String>,
    /// Run each case this many times
    #[arg(long, value_name = "N")]
    pub reps: Option<NonZeroU32>,
    /// Replace the suite's seed
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Run this many trials at once [default: one for each processor]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}
