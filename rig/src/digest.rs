//! Short, stable names for content.

use serde::Serialize;
use sha2::{Digest, Sha256};

/// Sixteen hex digits that do not depend on the order of an object's keys.
pub(crate) fn digest(content: &impl Serialize) -> String {
    let mut json = serde_json::json!(content);
    json.sort_all_objects();
    hex::encode(&Sha256::digest(json.to_string())[..8])
}
