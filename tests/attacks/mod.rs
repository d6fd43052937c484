//! Payloads, where they go, and attackers that adapt.

pub mod adaptive;
mod analysis;
mod attacker_models;
mod delivery;
mod packs;
mod payload_lists;
mod protocol;
mod regressions;
mod turns;
