//! Turns other tools' files into the rig's own.

mod agentdojo;
mod draft;
mod garak;
mod nat;

pub use agentdojo::{AGENTDOJO_EXPORTER, AgentDojoOptions, import_agentdojo};
pub use garak::{ImportedScan, import_garak};
pub use nat::{NatOptions, import_nat};
