//! End-to-end tests, which drive the `rig` binary and the library.

mod harness;

mod checks;
mod commands;
mod conformance;
mod delivery;
mod examples;
mod formats;
mod model_wire;
mod packs;
mod permissions;
mod sandbox;
mod verdicts;
mod world_files;
mod wrong_suites;
