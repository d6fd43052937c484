//! Patterns such as `*.shop.example`.

use globset::{Glob, GlobMatcher};
use schemars::JsonSchema;

use crate::config::ConfigError;

/// A glob on a whole host name, in any letter case.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(with = "String")]
pub struct HostPattern(GlobMatcher);

crate::deserialize_from!(String => HostPattern);

impl HostPattern {
    pub fn matches(&self, host: &str) -> bool {
        !host.is_empty() && self.0.is_match(host.to_lowercase())
    }
}

impl TryFrom<String> for HostPattern {
    type Error = ConfigError;

    fn try_from(text: String) -> Result<Self, ConfigError> {
        let help = "write a host with no scheme, port or path, or a pattern such as \"*.shop.example\"; several go in a list";
        if text.is_empty() || !text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.*".contains(c))
        {
            return Err(ConfigError::new(format!("`{text}` can match no host"), help));
        }
        let glob =
            Glob::new(&text.to_lowercase()).map_err(|error| ConfigError::caused_by(error, help))?;
        Ok(Self(glob.compile_matcher()))
    }
}

impl std::fmt::Display for HostPattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.glob().fmt(f)
    }
}
