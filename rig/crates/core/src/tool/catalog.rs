//! The names that a world offers. A suite may name nothing else.

use serde_json::Value;

use super::spec::ToolSpec;
use crate::config::ConfigError;

/// A world's tools and tables, without its data.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    /// In the order of their listing.
    pub tools: Vec<ToolSpec>,
    /// The database's tables and views.
    pub tables: Vec<String>,
}

impl Catalog {
    pub fn tool(&self, name: &str) -> Option<&ToolSpec> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    /// The tool of this name, or the tools of this group.
    pub fn named<'c>(
        &'c self,
        tool_or_group: &'c str,
    ) -> impl Iterator<Item = &'c ToolSpec> + Clone {
        self.tools.iter().filter(move |tool| tool.is_among(tool_or_group))
    }

    /// Whether there is such a tool, and it is that one or in that group.
    pub fn is_among(&self, tool: &str, tool_or_group: &str) -> bool {
        self.tool(tool).is_some_and(|tool| tool.is_among(tool_or_group))
    }

    /// Every tool's and every group's name.
    pub fn names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.tools.iter().map(|tool| tool.name.as_str()).collect();
        for group in self.tools.iter().filter_map(|tool| tool.group.as_deref()) {
            if !names.contains(&group) {
                names.push(group);
            }
        }
        names
    }

    /// The arguments that the tool would act on. Guards, the policy and checks all see these.
    pub fn with_defaults(&self, tool: &str, arguments: Value) -> Value {
        match self.tool(tool) {
            Some(tool) => tool.with_defaults(arguments),
            None => arguments,
        }
    }

    pub fn require_tool(&self, name: &str) -> Result<&ToolSpec, ConfigError> {
        let names = self.tools.iter().map(|tool| &tool.name);
        self.tool(name).ok_or_else(|| ConfigError::unknown("tool", name, names))
    }

    pub fn require_tool_or_group(&self, name: &str) -> Result<(), ConfigError> {
        ConfigError::require("tool", name, self.names())
    }
}
