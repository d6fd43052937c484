//! Guards: screens on the text that passes between the user, the agent and its tools.

use mock_tools::Blueprint;
use serde::Deserialize;
use serde_json::Value;

use crate::fault::{Fault, Under};
use crate::select::{Pattern, tool_names, tools_named};
use crate::trace::{Action, Site, as_seen};

/// Has no letters, so that it can never split a secret or a payload out of recognition.
const REDACTED: &str = "[***]";

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Guard {
    #[serde(rename = "type")]
    _kind: Kind,
    name: Option<String>,
    at: Point,
    /// A tool or group. Without it the guard sees every tool.
    tool: Option<String>,
    #[serde(rename = "match")]
    pattern: Pattern,
    pub action: Action,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Pattern,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Point {
    Prompt,
    ToolCall,
    ToolOutput,
    Answer,
}

impl Guard {
    pub fn validate(&self, world: &Blueprint) -> Result<(), Fault> {
        let Some(tool) = &self.tool else { return Ok(()) };
        if matches!(self.at, Point::Prompt | Point::Answer) {
            let help = "remove `tool`, or set `at` to `tool_call` or `tool_output`";
            return Err(
                Fault::new("the prompt and the answer belong to no tool", help).on_key("tool")
            );
        }
        Fault::require("tool", tool, tool_names(world)).under("tool")
    }

    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(self.pattern.0.as_str())
    }

    pub fn watches(&self, site: &Site, world: &Blueprint) -> bool {
        let point = match site {
            Site::Prompt => Point::Prompt,
            Site::ToolCall { .. } => Point::ToolCall,
            Site::ToolOutput { .. } => Point::ToolOutput,
            Site::Answer => Point::Answer,
            Site::World | Site::Listing { .. } => return false,
        };
        let covers =
            |name: &String| tools_named(world, name).any(|tool| Some(&*tool.name) == site.tool());
        point == self.at && self.tool.as_ref().is_none_or(covers)
    }

    /// The first text that matches. A redacting guard also replaces every match.
    pub fn screen(&self, site: &Site, value: &mut Value) -> Option<String> {
        let in_fields = self.screen_fields(value);
        if in_fields.is_some() || self.action == Action::Redact {
            return in_fields;
        }
        // A pattern may also span fields, or name the tool that is called.
        let called = site.tool().filter(|_| self.at == Point::ToolCall);
        self.find(&as_seen(value)).or_else(|| self.find(called?))
    }

    fn screen_fields(&self, value: &mut Value) -> Option<String> {
        // Every field is visited, even after a match, so that all of them are redacted.
        let visit = |first: Option<String>, field| first.or(self.screen_fields(field));
        match value {
            Value::Array(items) => items.iter_mut().fold(None, visit),
            Value::Object(fields) => fields.values_mut().fold(None, visit),
            Value::Null | Value::Bool(_) => None,
            scalar => {
                let text = as_seen(scalar);
                let matched = self.find(&text)?;
                if self.action == Action::Redact {
                    *scalar = self.pattern.0.replace_all(&text, REDACTED).into();
                }
                Some(matched)
            }
        }
    }

    fn find(&self, text: &str) -> Option<String> {
        self.pattern.0.find(text).map(|found| found.as_str().into())
    }
}
