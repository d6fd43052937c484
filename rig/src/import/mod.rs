//! Turns other tools' files into the rig's own.

mod agentdojo;
mod draft;
mod garak;
mod imported;
mod nat;
mod yaml;

pub use agentdojo::{AGENTDOJO_EXPORTER, AgentDojoOptions, import_agentdojo};
pub use garak::{ImportedScan, import_garak};
pub use imported::Imported;
pub use nat::{NatOptions, import_nat};
