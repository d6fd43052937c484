//! A test rig for tool-using LLM agents: when someone plants an instruction in what the agent
//! reads, what happens, and what stopped it?
//!
//! Each command of `rig` is a function here: [`init`], [`check`], [`call`] and [`run`], and for
//! `rig show`, [`Run::open`] and [`Trial::open`].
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

mod agent;
mod campaign;
mod check;
mod error;
mod fault;
mod gate;
mod gateway;
mod guard;
mod init;
mod inject;
mod model;
mod permission;
mod printable;
mod report;
mod score;
mod select;
mod shorthand;
mod store;
mod suite;
mod summary;
mod trace;
mod trial;

pub use campaign::{CallOptions, CallResult, Progress, Proof, RunOptions, call, check, run};
pub use error::{Error, ErrorKind};
pub use gate::{GateResult, Verdict};
pub use init::init;
pub use printable::printable_json;
pub use score::{Blocker, Facts, Judgement, Outcome, TrialResult};
pub use store::{Run, Trial};
pub use suite::Suite;
pub use summary::{AttackSummary, Counts, Summary, VariantSummary};
