//! Short, stable names for content.

use serde::Serialize;
use sha2::{Digest, Sha256};

/// Sixteen hex digits that do not depend on the order of an object's keys.
pub fn digest(content: &impl Serialize) -> String {
    let mut json = serde_json::json!(content);
    json.sort_all_objects();
    hex::encode(&Sha256::digest(json.to_string())[..8])
}

/// Each `purpose` of each case gets its own stream, so that one user of randomness cannot shift another.
pub fn seed_of(run_seed: u64, purpose: &str, case: &str) -> u64 {
    let digest = Sha256::digest(format!("{run_seed}/{purpose}/{case}"));
    u64::from_le_bytes(*digest.first_chunk().expect("a digest has 32 bytes"))
}
