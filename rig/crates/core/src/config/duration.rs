//! A length of time, as a suite writes it.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;

use super::error::ConfigError;

/// A length of time: `90s`, `1.5s`, `2m`, or a bare number of seconds.
#[derive(Debug, Clone, Copy, JsonSchema)]
#[schemars(with = "String")]
pub struct HumanDuration(pub Duration);

crate::deserialize_from!(String => HumanDuration);

impl TryFrom<String> for HumanDuration {
    type Error = ConfigError;

    fn try_from(text: String) -> Result<Self, ConfigError> {
        let unit = if text.ends_with(|c: char| c.is_ascii_digit()) { "s" } else { "" };
        match humantime::parse_duration(&format!("{text}{unit}")) {
            Ok(duration) if !duration.is_zero() => Ok(Self(duration)),
            _ => Err(ConfigError::new(
                format!("`{text}` is not a length of time"),
                "write `500ms`, `30s` or `2m`",
            )),
        }
    }
}

impl fmt::Display for HumanDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}
