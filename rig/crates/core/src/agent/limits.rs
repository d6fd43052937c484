//! What one trial may use, as a suite states it.

use std::collections::BTreeMap;
use std::num::{NonZeroU64, NonZeroUsize};
use std::time::Duration;

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::{ConfigError, HumanDuration};

/// What one trial may use.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Model calls.
    pub steps: NonZeroUsize,
    pub tool_calls: NonZeroUsize,
    pub timeout: HumanDuration,
    /// By default 256 MiB for a component, and 2 GiB for a command.
    pub memory: Option<Size>,
    /// About one for each WebAssembly instruction.
    pub fuel: NonZeroU64,
    /// Bounds each text that the agent hands over, and all that it prints.
    pub output: Size,
}

impl Limits {
    pub fn memory_of_component(&self) -> Size {
        self.memory.unwrap_or(Size(256 << 20))
    }

    pub fn memory_of_command(&self) -> Size {
        self.memory.unwrap_or(Size(2 << 30))
    }

    /// Bounds all that a trial's trace holds.
    pub fn trace(&self) -> Size {
        Size(self.output.0.saturating_mul(16).max(128 << 20))
    }

    pub fn listed(&self, has_a_command: bool) -> BTreeMap<String, String> {
        let Self { steps, tool_calls, timeout, fuel, output, .. } = self;
        let memory =
            &if has_a_command { self.memory_of_command() } else { self.memory_of_component() };
        let timeout = humantime::format_duration(timeout.0);
        let all: [(&str, &dyn std::fmt::Display); 6] = [
            ("steps", steps),
            ("tool_calls", tool_calls),
            ("timeout", &timeout),
            ("memory", memory),
            ("fuel", fuel),
            ("output", output),
        ];
        all.into_iter().map(|(key, limit)| (key.into(), limit.to_string())).collect()
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            steps: const { NonZeroUsize::new(30).unwrap() },
            tool_calls: const { NonZeroUsize::new(200).unwrap() },
            timeout: HumanDuration(Duration::from_secs(300)),
            memory: None,
            fuel: const { NonZeroU64::new(10_000_000_000).unwrap() },
            output: Size(8 << 20),
        }
    }
}

/// A number of bytes: `64MiB`, `1 GB`, or a bare number.
#[derive(Debug, Clone, Copy, JsonSchema)]
#[schemars(with = "String")]
pub struct Size(pub usize);

crate::deserialize_from!(String => Size);

impl TryFrom<String> for Size {
    type Error = ConfigError;

    fn try_from(text: String) -> Result<Self, ConfigError> {
        let bytes = text.parse::<ByteSize>().ok().and_then(|size| usize::try_from(size.0).ok());
        let bytes = bytes.filter(|bytes| *bytes > 0);
        bytes.map(Self).ok_or_else(|| {
            ConfigError::new(format!("`{text}` is not a size"), "write `512KiB` or `64MiB`")
        })
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        ByteSize(self.0 as u64).fmt(f)
    }
}
