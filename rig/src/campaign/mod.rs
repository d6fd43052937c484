//! What can be done with a suite: check it, call one of its tools, run it, attack it, and work on
//! the runs.

mod across;
mod adaptive;
mod agents;
mod analyze;
mod call;
mod changes;
mod idle_guards;
mod keeping;
mod merge;
mod options;
mod outage;
mod plan;
mod pool;
mod proof;
mod protocol;
mod rerun;
mod rescore;
mod run;
mod serve;
mod setup;
mod tally;

pub use across::{CompareOptions, compare};
pub use adaptive::{AttackOptions, ShrinkOptions, attack, shrink};
pub use analyze::{AnalyzeOptions, analyze};
pub use call::{CallOptions, CallResult, call};
pub use merge::{MergeOptions, merge};
pub use options::{ModelCalls, Resume, RunOptions};
pub use plan::plan;
pub use proof::{Proof, check};
pub use rerun::{RerunOptions, rerun};
pub use rescore::{RescoreOptions, rescore};
pub use run::{Progress, run};
pub use serve::{ServeOptions, serve};
