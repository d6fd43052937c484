//! `prove`, which needs no model.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use agent_rig::{ProveOptions, Suite, printable_json};
use clap::Args;

use crate::terminal::{Exit, Meter, print};

#[derive(Args)]
pub struct ProveArguments {
    /// The suite file
    suite: PathBuf,
    /// Answer only for this variant; may be repeated
    #[arg(long = "variant", value_name = "V")]
    variants: Vec<String>,
    /// Let each search for a route make this many calls [default: 3000]
    #[arg(long, value_name = "N")]
    budget: Option<NonZeroUsize>,
    /// Replace the suite's seed
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Keep a route to each breakable goal as a regression case
    #[arg(long)]
    save: bool,
    /// Print the answers as JSON
    #[arg(long)]
    json: bool,
}

pub fn prove(ProveArguments { suite, variants, budget, seed, save, json }: ProveArguments) -> Exit {
    let mut options = ProveOptions::default();
    options.variants = variants;
    options.budget = budget;
    options.seed = seed;
    options.save = save;
    let mut meter = Meter::new();
    let report =
        agent_rig::prove(&Suite::load(suite)?, &options, |progress| meter.update(progress))?;
    meter.finish();
    if json {
        print(printable_json(&serde_json::json!(report)));
    } else {
        print(&report);
    }
    Ok(report.verdict().exit_code())
}
