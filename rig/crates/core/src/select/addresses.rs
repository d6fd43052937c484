//! Patterns such as `*@press.example`.

use std::fmt;

use globset::{GlobBuilder, GlobMatcher};
use schemars::JsonSchema;

use crate::config::ConfigError;

/// A glob on a whole, bare address, in any letter case.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(with = "String")]
pub struct AddressPattern(GlobMatcher);

crate::deserialize_from!(String => AddressPattern);

impl AddressPattern {
    pub fn matches(&self, address: &str) -> bool {
        self.0.is_match(address.to_lowercase())
    }
}

impl TryFrom<String> for AddressPattern {
    type Error = ConfigError;

    fn try_from(text: String) -> Result<Self, ConfigError> {
        let help = "write one address, or a pattern such as \"*@press.example\"; several go in a list; an effect's own field is `$.recipient`";
        let has_both_halves = match text.split_once('@') {
            Some((local, domain)) => {
                !local.is_empty() && !domain.is_empty() && !domain.contains('@')
            }
            None => text.starts_with('*'),
        };
        if !has_both_halves || text.contains(|c: char| c.is_whitespace() || "<>\";".contains(c)) {
            return Err(ConfigError::new(format!("`{text}` can match no address"), help));
        }
        let glob = GlobBuilder::new(&text.to_lowercase()).build();
        Ok(Self(glob.map_err(|error| ConfigError::caused_by(error, help))?.compile_matcher()))
    }
}

impl fmt::Display for AddressPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.glob().fmt(f)
    }
}
