//! What people and CI read of a run.

mod browser;
mod ci_output;
pub mod html;
mod snapshots;
