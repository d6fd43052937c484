//! End-to-end tests, which drive the `rig` binary and the library.

mod harness;

mod anthropic_wire;
mod cassettes;
mod checks;
mod ci_output;
mod commands;
mod comparisons;
mod conformance;
mod declared_tools;
mod delivery;
mod endpoints;
mod examples;
mod formats;
mod frameworks;
mod gates;
mod guards;
mod judge;
mod model_wire;
mod own_tools;
mod packs;
mod permissions;
mod programs;
mod rescore;
mod sandbox;
mod scripts;
mod snapshots;
mod verdicts;
mod web_and_files;
mod workload;
mod world_files;
mod wrong_suites;
