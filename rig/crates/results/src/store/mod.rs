//! A run folder: `summary.json`, `trials.jsonl` and `traces.jsonl`. A [`RunWriter`] appends each trial
//! as it ends, and a [`Run`] reads a finished one.

mod attempts;
mod earlier;
mod folder;
mod ledger;
mod lines;
mod manifest;
mod places;
mod resume;
mod run;
mod trial;
mod write;

pub use attempts::{AttemptWriter, adaptive_results, read_attempts};
pub use earlier::{earlier_successes, retried_trials};
pub use folder::Folder;
pub use ledger::{HeldOutRun, Ledger};
pub use manifest::Manifest;
pub(crate) use places::Place;
pub use resume::{Resumed, Unfinished, resume};
pub use run::{Run, each_trial_in, every_trial, findings_file, recording_in};
pub use trial::Trial;
pub(crate) use write::new_report_path;
pub use write::{RunWriter, TrialLines};
