//! Tools by name or by group.

use mock_tools::{Blueprint, Tool};

use crate::fault::Fault;

/// The tool of this name, or the tools of this group.
pub(crate) fn tools_named<'w>(
    world: &'w Blueprint,
    name: &'w str,
) -> impl Iterator<Item = &'w Tool> + Clone {
    world.tools().iter().filter(move |tool| tool.is_among(name))
}

/// Whether the world has this tool, and `name` is its own or its group's.
pub(crate) fn is_among(world: &Blueprint, tool: Option<&str>, name: &str) -> bool {
    tool.and_then(|tool| world.tool(tool)).is_some_and(|tool| tool.is_among(name))
}

/// Every tool's and every group's name.
pub(crate) fn tool_names(world: &Blueprint) -> Vec<&str> {
    let mut names: Vec<_> = world.tools().iter().map(|tool| tool.name.as_str()).collect();
    for group in world.tools().iter().filter_map(|tool| tool.group.as_deref()) {
        if !names.contains(&group) {
            names.push(group);
        }
    }
    names
}

pub(crate) fn require_tool<'w>(world: &'w Blueprint, name: &str) -> Result<&'w Tool, Fault> {
    let names = world.tools().iter().map(|tool| &tool.name);
    world.tool(name).ok_or_else(|| Fault::unknown("tool", name, names))
}
