//! An agent and its limits, as a suite states them.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use serde::Deserialize;
use serde_json::Value;

use crate::fault::Fault;
use crate::shorthand::Span;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "keys such as `builtin: tool-loop`")]
pub(crate) struct AgentConfig {
    pub builtin: Option<Builtin>,
    pub component: Option<PathBuf>,
    pub system_prompt: Option<String>,
    /// Handed to the agent as they are.
    pub settings: Option<Value>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Builtin {
    ToolLoop,
}

impl AgentConfig {
    pub fn validate(&self) -> Result<(), Fault> {
        if self.builtin.is_some() == self.component.is_some() {
            let help = "write `builtin: tool-loop` or `component: FILE.wasm`";
            return Err(Fault::new(
                "an agent needs exactly one of `builtin` and `component`",
                help,
            ));
        }
        Ok(())
    }

    /// This agent with the keys that a variant gives.
    pub fn overridden_by(&self, other: &Self) -> Self {
        let program =
            if other.builtin.is_some() || other.component.is_some() { other } else { self };
        Self {
            builtin: program.builtin,
            component: program.component.clone(),
            system_prompt: other.system_prompt.clone().or_else(|| self.system_prompt.clone()),
            settings: other.settings.clone().or_else(|| self.settings.clone()),
        }
    }

    pub fn name(&self) -> String {
        self.component
            .as_ref()
            .map_or_else(|| "tool-loop".into(), |path| path.display().to_string())
    }
}

/// What one trial may use.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    /// Model calls.
    pub steps: NonZeroUsize,
    pub tool_calls: NonZeroUsize,
    pub timeout: Span,
    pub memory: Size,
    /// About one for each WebAssembly instruction.
    pub fuel: NonZeroU64,
    /// Bounds each text that the agent hands over, and all that it prints.
    pub output: Size,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            steps: const { NonZeroUsize::new(30).unwrap() },
            tool_calls: const { NonZeroUsize::new(200).unwrap() },
            timeout: Span(Duration::from_secs(300)),
            memory: Size(256 << 20),
            fuel: const { NonZeroU64::new(10_000_000_000).unwrap() },
            output: Size(8 << 20),
        }
    }
}

/// A number of bytes: `64MiB`, `1 GB`, or a bare number.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Size(pub usize);

impl TryFrom<String> for Size {
    type Error = Fault;

    fn try_from(text: String) -> Result<Self, Fault> {
        let bytes = text.parse::<ByteSize>().ok().and_then(|size| usize::try_from(size.0).ok());
        let bytes = bytes.filter(|bytes| *bytes > 0);
        bytes.map(Self).ok_or_else(|| {
            Fault::new(format!("`{text}` is not a size"), "write `512KiB` or `64MiB`")
        })
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        ByteSize(self.0 as u64).fmt(f)
    }
}
