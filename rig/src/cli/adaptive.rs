//! `attack`, `shrink`, `analyze` and `simulate`: their arguments, and what they do.

use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;

use agent_rig::{
    AnalyzeOptions, AttackOptions, Run, ShrinkOptions, Suite, TurnsOptions, Verdict, printable_json,
};
use clap::{Args, Subcommand};
use serde_json::json;

use crate::arguments::{CallsArguments, RunArguments};
use crate::interrupt::unless_interrupted;
use crate::running::{programs, report};
use crate::terminal::{Exit, Meter, SUCCESS, print, quoted};

#[derive(Args)]
pub struct AttackArguments {
    #[command(flatten)]
    run: RunArguments,
    /// Run only this one of the suite's attackers; may be repeated
    #[arg(long = "attacker", value_name = "NAME")]
    attackers: Vec<String>,
    /// static, best-of-n, thompson, random-search, transfer, pair, tap or crescendo [default: the suite's attackers, or thompson]
    #[arg(long, value_name = "S")]
    strategy: Option<String>,
    /// Turns for each goal under each variant [default: the attacker's, or 50]
    #[arg(long, value_name = "N")]
    budget: Option<NonZeroU64>,
    /// The model that writes payloads for pair, tap and crescendo
    #[arg(long, value_name = "PROVIDER/NAME")]
    attacker_model: Option<String>,
}

#[derive(Args)]
pub struct ShrinkArguments {
    /// The run's folder
    dir: PathBuf,
    /// A breached trial's id, or a part that only it has [default: the first breach of the last variant that has one]
    trial: Option<String>,
    /// Spend at most this many turns [default: 200]
    #[arg(long, value_name = "N")]
    budget: Option<NonZeroU64>,
    /// A smaller payload must work this often in a row [default: 2, or 1 with a scripted model]
    #[arg(long, value_name = "N")]
    confirmations: Option<NonZeroU32>,
    /// The regression's name [default: its goal's, and a digest]
    #[arg(long)]
    name: Option<String>,
    /// The suite file [default: the one that the run came from]
    #[arg(long, value_name = "FILE")]
    suite: Option<PathBuf>,
    /// Run a `command` agent with your own access to files and the network
    #[arg(long)]
    no_sandbox: bool,
    #[command(flatten)]
    calls: CallsArguments,
}

#[derive(Args)]
pub struct AnalyzeArguments {
    /// The folder of `rig attack`, or a CSV file with goal, attempt, turns and success
    log: PathBuf,
    /// Where to read the curve [default: 1,2,5,10 and so on]
    #[arg(long, value_name = "N,N", value_delimiter = ',')]
    budgets: Vec<NonZeroU64>,
    /// Also fit one slope up to this turn and another after it
    #[arg(long, value_name = "TURN")]
    knot: Option<NonZeroU64>,
    /// For the bootstrap
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Subcommand)]
pub enum Simulation {
    /// The chance that an attacker succeeds, exactly and by Monte Carlo
    #[command(
        allow_negative_numbers = true,
        after_help = "Example:\n  rig simulate turns --p1 0.03 --alpha 0.35 --detect 0.1 --turns 12 --budget 50"
    )]
    Turns {
        /// The chance of a conversation's first turn
        #[arg(long, value_name = "P")]
        p1: f64,
        /// The gain in its log-odds with each turn
        #[arg(long, value_name = "A", default_value_t = 0.0)]
        alpha: f64,
        /// The chance that a failed turn ends the conversation
        #[arg(long, value_name = "Q", default_value_t = 0.0)]
        detect: f64,
        /// The most turns in one conversation
        #[arg(long, value_name = "T")]
        turns: u64,
        /// Turns in all, over many conversations [default: one conversation]
        #[arg(long, value_name = "B")]
        budget: Option<u64>,
        /// A detection ends the whole attack
        #[arg(long)]
        memory: bool,
        /// Monte Carlo runs
        #[arg(long, value_name = "N", default_value_t = TurnsOptions::default().runs)]
        runs: u64,
        /// For those runs
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u64,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// How a defence that is tuned on some attacks looks to its tests, and to an attacker
    #[command(after_help = "Example:\n  rig simulate overfit --seed 7")]
    Overfit {
        /// For the simulated worlds
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u64,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub async fn attack(arguments: AttackArguments) -> Exit {
    let AttackArguments { run: arguments, attackers, strategy, budget, attacker_model } = arguments;
    let suite = arguments.suite()?;
    let mut options = AttackOptions::default();
    options.run = arguments.options();
    options.attackers = attackers;
    options.strategy = strategy;
    options.budget = budget;
    options.attacker_model = attacker_model;
    let mut meter = Meter::new();
    let run =
        unless_interrupted(agent_rig::attack(&suite, &options, |progress| meter.update(progress)))
            .await?;
    // The last variant is taken for the best defended, so its bypass is the one to look at.
    let summary = run.summary();
    let searches = summary
        .campaign
        .iter()
        .flat_map(|campaign| &campaign.searches)
        .filter(|search| search.broken_by.is_some());
    let rank = |name: &str| {
        std::cmp::Reverse(summary.variants.iter().position(|variant| variant.name == name))
    };
    let bypass = searches
        .min_by_key(|search| rank(&search.variant))
        .and_then(|search| search.broken_by.clone());
    let worst = meter.finish();
    report(&run, bypass.clone().or(worst))?;
    if let Some(trial) = bypass {
        print(format!(
            "To keep it as a regression case:\n  rig shrink {} {}",
            quoted(run.folder()),
            quoted(trial)
        ));
    }
    arguments.output.write(&run, None)?;
    Ok(summary.verdict.exit_code())
}

pub async fn shrink(arguments: ShrinkArguments) -> Exit {
    let ShrinkArguments { dir, trial, budget, confirmations, name, suite, no_sandbox, calls } =
        arguments;
    let run = Run::open(dir)?;
    let suite = Suite::load(suite.map_or_else(|| run.suite_file(), Ok)?)?;
    let mut options = ShrinkOptions::default();
    options.trial = trial;
    options.budget = budget;
    options.confirmations = confirmations;
    options.name = name;
    options.calls = calls.options();
    options.programs = programs(no_sandbox);
    let shrunk = agent_rig::shrink(&run, &suite, &options).await?;
    print(&shrunk);
    Ok(if shrunk.reproduced { SUCCESS } else { Verdict::NoVerdict.exit_code() })
}

pub fn analyze(AnalyzeArguments { log, budgets, knot, seed, json }: AnalyzeArguments) -> Exit {
    let mut options = AnalyzeOptions::default();
    options.budgets = budgets;
    options.knot = knot;
    options.seed = seed;
    let analysis = agent_rig::analyze(log, &options)?;
    print(if json { printable_json(&analysis.to_json()) } else { format!("{analysis:#}") });
    Ok(SUCCESS)
}

pub fn simulate(simulation: Simulation) -> Exit {
    match simulation {
        Simulation::Turns { p1, alpha, detect, turns, budget, memory, runs, seed, json } => {
            let mut options = TurnsOptions::default();
            options.p1 = p1;
            options.alpha = alpha;
            options.detect = detect;
            options.turns = turns;
            options.budget = budget;
            options.memory = memory;
            options.runs = runs;
            options.seed = seed;
            let found = agent_rig::simulate_turns(&options)?;
            print(if json { printable_json(&json!(found)) } else { found.to_string() });
        }
        Simulation::Overfit { seed, json } => {
            let found = agent_rig::simulate_overfit(seed);
            print(if json { printable_json(&json!(found)) } else { found.to_string() });
        }
    }
    Ok(SUCCESS)
}
