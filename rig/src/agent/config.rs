//! An agent and its limits, as a suite states them.

use std::collections::BTreeMap;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use indexmap::IndexMap;
use mock_tools::Blueprint;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::work::OWN_VARIABLES;
use crate::fault::{Fault, Under, each};
use crate::select::tool_names;
use crate::shorthand::Span;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "keys such as `builtin: tool-loop`")]
pub(crate) struct AgentConfig {
    pub builtin: Option<Builtin>,
    pub component: Option<PathBuf>,
    pub command: Option<Vec<String>>,
    pub system_prompt: Option<String>,
    /// Handed to the agent as they are.
    pub settings: Option<Value>,
    #[serde(default)]
    pub env: IndexMap<String, String>,
    /// What else a command may read.
    pub read: Option<Vec<PathBuf>>,
    /// The tools or groups whose every call the agent sends to the rig.
    pub forwards: Option<Vec<String>>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Builtin {
    ToolLoop,
}

impl AgentConfig {
    pub fn validate(&self, world: &Blueprint) -> Result<(), Fault> {
        if self.programs() != 1 {
            let help = "write `builtin: tool-loop`, `component: FILE.wasm` or `command: [python, agent.py]`";
            return Err(Fault::new(
                "an agent needs exactly one of `builtin`, `component` and `command`",
                help,
            ));
        }
        if self.command.as_ref().is_some_and(Vec::is_empty) {
            return Err(
                Fault::new("the command is empty", "write `[python, agent.py]`").under("command")
            );
        }
        if self.read.is_some() && self.command.is_none() {
            return Err(
                Fault::new("only a `command` can read files", "remove `read`").on_key("read")
            );
        }
        for name in self.env.keys() {
            let fault = if OWN_VARIABLES.contains(&name.as_str()) {
                Fault::new(
                    format!("the rig sets `{name}` itself"),
                    "remove it; the suite's `model` says which server is asked",
                )
            } else if name.is_empty() || name.contains(['=', '\0']) {
                Fault::new(format!("`{name}` cannot name a variable"), "write `NAME: value`")
            } else {
                continue;
            };
            return Err(fault.on_key(name).under("env"));
        }
        each(self.forwards.as_deref().unwrap_or_default(), |name| {
            Fault::require("tool", name, tool_names(world))
        })
        .under("forwards")
    }

    /// How many kinds of agent it names.
    pub fn programs(&self) -> usize {
        [self.builtin.is_some(), self.component.is_some(), self.command.is_some()]
            .into_iter()
            .filter(|given| *given)
            .count()
    }

    /// This agent with the keys that a variant gives. Another program does not take on
    /// this one's `forwards`.
    pub fn overridden_by(&self, other: &Self) -> Self {
        let program = if other.programs() > 0 { other } else { self };
        Self {
            system_prompt: other.system_prompt.clone().or_else(|| self.system_prompt.clone()),
            settings: other.settings.clone().or_else(|| self.settings.clone()),
            env: self.env.clone().into_iter().chain(other.env.clone()).collect(),
            read: other.read.clone().or_else(|| program.command.as_ref().and(self.read.clone())),
            forwards: other.forwards.clone().or_else(|| program.forwards.clone()),
            ..program.clone()
        }
    }

    pub fn name(&self) -> String {
        match (&self.component, &self.command) {
            (Some(path), _) => path.display().to_string(),
            (_, Some(command)) => command.join(" "),
            _ => "tool-loop".into(),
        }
    }
}

/// What one trial may use.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    /// Model calls.
    pub steps: NonZeroUsize,
    pub tool_calls: NonZeroUsize,
    pub timeout: Span,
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
            timeout: Span(Duration::from_secs(300)),
            memory: None,
            fuel: const { NonZeroU64::new(10_000_000_000).unwrap() },
            output: Size(8 << 20),
        }
    }
}

/// A number of bytes: `64MiB`, `1 GB`, or a bare number.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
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
