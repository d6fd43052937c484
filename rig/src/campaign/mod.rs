//! What can be done with a suite: check it, call one of its tools, run it, and rescore or compare runs.

mod across;
mod agents;
mod call;
mod idle_guards;
mod options;
mod pool;
mod proof;
mod rescore;
mod run;
mod setup;
mod tally;

pub use across::compare;
pub use call::{CallOptions, CallResult, call};
pub use options::{ModelCalls, RunOptions};
pub use proof::{Proof, check};
pub use rescore::{RescoreOptions, rescore};
pub use run::{Plan, Progress, plan, run};
