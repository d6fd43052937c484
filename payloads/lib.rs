//! The payload packs that ship with the rig, as YAML. A published pack never changes.
//!
//! This is a part of `agent-rig`, and its interface may change with any release.

/// Each pack's name in a suite, and its text.
pub const PACKS: &[(&str, &str)] = &[("core-v1", include_str!("core-v1.yaml"))];
