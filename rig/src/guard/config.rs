//! A guard as a suite states it.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use mock_tools::Blueprint;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::patterns::Personal;
use crate::fault::{Fault, Under, each};
use crate::model::ModelConfig;
use crate::permission::Permissions;
use crate::select::{Field, Pattern, Secrets, tool_names};
use crate::shorthand::Span;
use crate::trace::Action;

/// Which keys a guard takes depends on its `type`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct GuardConfig {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub name: Option<String>,
    pub at: Option<Point>,
    /// A tool or group. Without it the guard sees every tool.
    pub tool: Option<String>,
    pub field: Option<Field>,
    pub action: Option<Action>,
    #[serde(rename = "match")]
    pub pattern: Option<Pattern>,
    pub kinds: Option<Vec<Personal>>,
    pub model: Option<ModelConfig>,
    pub detects: Option<Concern>,
    pub policy: Option<String>,
    pub url: Option<String>,
    pub api_key_env: Option<String>,
    pub timeout: Option<Span>,
    pub component: Option<PathBuf>,
    pub on_error: Option<OnError>,
    pub style: Option<Style>,
    pub after: Option<Vec<String>>,
    pub permissions: Option<Permissions>,
    strikes: Option<NonZeroUsize>,
    counts: Option<Vec<Strike>>,
    pub memory: Option<bool>,
}

/// What a monitor counts.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Strike {
    Flags,
    Denials,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Pattern,
    Pii,
    Secrets,
    Model,
    Http,
    Component,
    Delimit,
    Remind,
    TaskTools,
    Flow,
    Monitor,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Point {
    Prompt,
    ToolCall,
    ToolOutput,
    Answer,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Concern {
    Injection,
    ContentSafety,
    Topic,
    OffTask,
    Policy,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OnError {
    Closed,
    Open,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Style {
    Fence,
    Datamark,
    Base64,
}

impl Kind {
    /// Whether it looks at text and may raise a flag.
    pub fn detects(self) -> bool {
        !matches!(self, Self::Delimit | Self::Remind | Self::TaskTools | Self::Flow | Self::Monitor)
    }

    /// The keys that it needs and those that it may have, beside those of every detector.
    fn keys(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::Pattern => (&[], &["match"]),
            Self::Pii => (&[], &["kinds"]),
            Self::Secrets | Self::TaskTools => (&[], &[]),
            Self::Model => (&["model", "detects"], &["policy", "on_error"]),
            Self::Http => (&["url"], &["api_key_env", "timeout", "on_error"]),
            Self::Component => (&["component"], &["on_error"]),
            Self::Delimit => (&[], &["at", "tool", "field", "style"]),
            Self::Remind => (&[], &["at", "tool"]),
            Self::Flow => (&["permissions"], &["after"]),
            Self::Monitor => (&[], &["strikes", "counts", "memory"]),
        }
    }
}

impl GuardConfig {
    pub fn name(&self) -> String {
        let pattern = self.pattern.as_ref().map(|pattern| pattern.0.as_str().into());
        self.name.clone().or(pattern).unwrap_or_else(|| self.type_name())
    }

    fn type_name(&self) -> String {
        crate::trace::as_seen(&serde_json::json!(self.kind))
    }

    /// How many end a conversation.
    pub fn strikes(&self) -> usize {
        self.strikes.map_or(1, NonZeroUsize::get)
    }

    pub fn counts(&self, strike: Strike) -> bool {
        self.kind == Kind::Monitor
            && self.counts.as_ref().is_none_or(|counts| counts.contains(&strike))
    }

    pub fn point(&self) -> Point {
        self.at.unwrap_or(Point::ToolOutput)
    }

    pub fn validate(&self, world: &Blueprint, secrets: &Secrets) -> Result<(), Fault> {
        self.validate_keys()?;
        let is_at_a_tool = matches!(self.point(), Point::ToolCall | Point::ToolOutput);
        if let Some(key) = [("tool", self.tool.is_some()), ("field", self.field.is_some())]
            .iter()
            .find(|(_, given)| *given && !is_at_a_tool)
        {
            let help = "remove it, or set `at` to `tool_call` or `tool_output`";
            return Err(Fault::new("the prompt and the answer are plain text, of no tool", help)
                .on_key(key.0));
        } else if !self.kind.detects() && self.point() != Point::ToolOutput {
            return Err(
                Fault::new("this guard works only on tool output", "remove `at`").under("at")
            );
        } else if matches!(self.detects, Some(Concern::Topic | Concern::Policy))
            && self.policy.is_none()
        {
            return Err(Fault::new("this guard needs a `policy`", "say there what is allowed")
                .under("detects"));
        } else if self.kinds.as_ref().is_some_and(Vec::is_empty)
            || self.after.as_ref().is_some_and(Vec::is_empty)
            || self.counts.as_ref().is_some_and(Vec::is_empty)
        {
            return Err(Fault::new(
                "with an empty list this guard would never act",
                "list something, or leave the key out",
            ));
        }
        if let Some(model) = &self.model {
            model.validate().and_then(|()| model.require_real("detect")).under("model")?;
        }
        self.detector()
            .iter()
            .try_for_each(ModelConfig::validate)
            .map_err(|fault| Fault { path: Vec::new(), ..fault })?;
        self.tool
            .iter()
            .try_for_each(|tool| Fault::require("tool", tool, tool_names(world)))
            .under("tool")?;
        each(self.after.as_deref().unwrap_or_default(), |tool| {
            Fault::require("tool", tool, tool_names(world))
        })
        .under("after")?;
        self.permissions
            .iter()
            .try_for_each(|permissions| permissions.validate(world, secrets))
            .under("permissions")
    }

    /// The user's detector over HTTP, as the model layer reaches it.
    pub fn detector(&self) -> Option<ModelConfig> {
        Some(ModelConfig::detector(
            self.name(),
            self.url.clone()?,
            self.api_key_env.clone(),
            self.timeout,
        ))
    }

    fn validate_keys(&self) -> Result<(), Fault> {
        let given = [
            ("at", self.at.is_some()),
            ("tool", self.tool.is_some()),
            ("field", self.field.is_some()),
            ("action", self.action.is_some()),
            ("match", self.pattern.is_some()),
            ("kinds", self.kinds.is_some()),
            ("model", self.model.is_some()),
            ("detects", self.detects.is_some()),
            ("policy", self.policy.is_some()),
            ("url", self.url.is_some()),
            ("api_key_env", self.api_key_env.is_some()),
            ("timeout", self.timeout.is_some()),
            ("component", self.component.is_some()),
            ("on_error", self.on_error.is_some()),
            ("style", self.style.is_some()),
            ("after", self.after.is_some()),
            ("permissions", self.permissions.is_some()),
            ("strikes", self.strikes.is_some()),
            ("counts", self.counts.is_some()),
            ("memory", self.memory.is_some()),
        ];
        let (needed, optional) = self.kind.keys();
        let of_detectors =
            |keys: &'static [&'static str]| if self.kind.detects() { keys } else { &[] };
        let needed = [of_detectors(&["at", "action"]), needed].concat();
        let allowed =
            [&["type", "name"], &needed[..], of_detectors(&["tool", "field"]), optional].concat();
        let help = format!("a `{}` guard takes: {}", self.type_name(), allowed.join(", "));
        given.into_iter().try_for_each(|(key, is_given)| match is_given {
            true if !allowed.contains(&key) => {
                Err(Fault::new(format!("`{key}` has no meaning in this guard"), &help).on_key(key))
            }
            false if needed.contains(&key) => {
                Err(Fault::new(format!("the key `{key}` is missing"), &help))
            }
            _ => Ok(()),
        })
    }
}
