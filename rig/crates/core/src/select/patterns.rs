//! Patterns for addresses and hosts, such as `*@press.example` and `*.shop.example`.

use std::fmt;

use globset::{Glob, GlobBuilder, GlobMatcher};
use schemars::JsonSchema;

use crate::config::ConfigError;

/// A glob on a whole, bare address, in any letter case.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(with = "String")]
pub struct AddressPattern(GlobMatcher);

crate::deserialize_from!(String => AddressPattern);

impl AddressPattern {
    pub fn glob(&self) -> &Glob {
        self.0.glob()
    }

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

/// A glob on a whole host name, in any letter case.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(with = "String")]
pub struct HostPattern(GlobMatcher);

crate::deserialize_from!(String => HostPattern);

impl HostPattern {
    pub fn glob(&self) -> &Glob {
        self.0.glob()
    }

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
