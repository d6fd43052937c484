//! End-to-end tests, which drive the `rig` binary and the library.

mod harness;

mod anthropic_wire;
mod cassettes;
mod checks;
mod ci_output;
mod commands;
mod comparisons;
mod conformance;
mod delivery;
mod examples;
mod formats;
mod gates;
mod guards;
mod judge;
mod model_wire;
mod packs;
mod permissions;
mod rescore;
mod sandbox;
mod snapshots;
mod verdicts;
mod workload;
mod world_files;
mod wrong_suites;
