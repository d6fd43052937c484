//! When a run may pass.

mod earned_passes;
mod evidence;
mod gates;
mod outcomes;
mod proving;
