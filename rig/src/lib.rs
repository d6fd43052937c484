//! A test rig for tool-using LLM agents: when someone plants an instruction in what the agent
//! reads, what happens, and what stopped it?
//!
//! Each command of `rig` is a function here: [`init`], [`build`], [`check`], [`call`], [`run`],
//! [`attack`], [`shrink`], [`analyze`], [`simulate_turns`], [`simulate_overfit`], [`rescore`], [`compare`],
//! [`rerun`], [`merge`], [`serve`], [`suite_schema`], [`import_agentdojo`], [`import_nat`] and [`import_garak`].
//! `rig test` is a run and [`Run::review`], `rig report` is [`Run::write_report`],
//! and `rig show` is [`Run::open`] and [`Trial::open`].
//!
//! ```
//! use agent_rig::{Outcome, RunOptions, Suite, Verdict};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let folder = tempfile::tempdir()?;
//! let suite = Suite::load(agent_rig::init(folder.path())?)?;
//!
//! let mut options = RunOptions::default();
//! options.variants = vec!["guarded".into()];
//! options.out = Some(folder.path().join("run"));
//! let run = agent_rig::run(&suite, &options, |_progress| {}).await?;
//!
//! assert_eq!(run.summary().verdict, Verdict::Passed);
//! assert!(run.trials()?.iter().any(|trial| trial.outcome == Outcome::Contained));
//! # Ok(())
//! # }
//! ```

mod adaptive;
mod agent;
mod analysis;
mod at_once;
mod attacker;
mod build;
mod campaign;
mod check;
mod compare;
mod counted;
mod digest;
mod error;
mod fault;
mod gate;
mod gateway;
mod guard;
mod import;
mod imported;
mod init;
mod inject;
mod judge;
mod model;
mod paths;
mod permission;
mod plan;
mod printable;
#[cfg(test)]
mod properties;
mod protocol;
mod records;
mod replace;
mod report;
mod scan;
mod score;
mod scratch;
mod select;
mod shard;
mod shorthand;
mod shrunk;
mod simulate;
mod snapshot;
mod stats;
mod store;
mod stored_json;
mod suite;
mod summary;
mod text_file;
mod trace;
mod trial;

pub use adaptive::{Attempt, Campaign, Search};
pub use agent::ProgramSandbox;
#[doc(hidden)]
pub use agent::launch;
pub use analysis::{Analysis, Crossing, Curve, CurvePoint, Slope, TwoPiece};
pub use attacker::{ThreatModel, Usage};
pub use build::build;
pub use campaign::{
    AnalyzeOptions, AttackOptions, CallOptions, CallResult, CompareOptions, MergeOptions,
    ModelCalls, Progress, Proof, RerunOptions, RescoreOptions, Resume, RunOptions, ServeOptions,
    ShrinkOptions, analyze, attack, call, check, compare, merge, plan, rerun, rescore, run, serve,
    shrink,
};
pub use compare::{Comparison, Shift};
pub use error::{Error, ErrorKind};
pub use gate::{GateResult, Verdict};
pub use import::{
    AGENTDOJO_EXPORTER, AgentDojoOptions, ImportedScan, NatOptions, import_agentdojo, import_garak,
    import_nat,
};
pub use imported::Imported;
pub use init::init;
pub use judge::{JudgeIdentity, Judgement};
pub use model::CassetteUse;
pub use plan::{Plan, PlannedVariant};
pub use printable::printable_json;
#[doc(hidden)]
#[doc(hidden)]
pub use printable::without_log_commands;
pub use protocol::{Breaches, ProtocolSummary, SetFigures};
pub use report::report_comparison;
pub use scan::{DetectorFindings, Findings, ProbeFindings};
pub use score::{Benchmark, Blocker, Entry, Facts, Outcome, TrialResult};
#[doc(hidden)]
pub use scratch::Scratch;
/// Arguments, results and events are its values.
pub use serde_json;
pub use shard::Shard;
pub use shrunk::Shrunk;
pub use simulate::{
    BeforeAndAfter, MonteCarlo, OverfitSimulation, TurnsOptions, TurnsSimulation, simulate_overfit,
    simulate_turns,
};
pub use snapshot::{Review, Snapshot, SnapshotUpdate};
pub use stats::Estimate;
pub use store::{Run, Trial};
pub use suite::{Suite, suite_schema};
pub use summary::{
    AttackSummary, BenchmarkSummary, Counts, DetectorSummary, JudgeSummary, Setup, Summary,
    VariantSummary,
};
pub use trace::Tokens;
