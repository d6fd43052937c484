//! Where a middleware acts, which attacks and defences state alike.

use rig_core::config::ConfigError;
use rig_core::error::Error;
use rig_engine::inject::WORKFLOW;

use super::section::Section;

pub(super) struct Target {
    /// A tool, a group or the workflow. `None` is wherever the middleware is attached.
    pub name: Option<String>,
    pub is_input: bool,
    field: Option<String>,
    pub strategy: Option<String>,
}

impl Target {
    pub fn of(middleware: &mut Section, default_location: &str) -> Result<Self, Error> {
        let location =
            middleware.take::<String>("target_location")?.unwrap_or(default_location.into());
        ConfigError::require("location", &location, ["input", "output"])
            .map_err(|error| middleware.error("target_location", error))?;
        let field = middleware.take::<String>("target_field")?;
        Ok(Self {
            name: middleware
                .take::<String>("target_function_or_group")?
                .map(|name| own_name(&name)),
            is_input: location == "input",
            // The toolkit's JSONPath allows a dot before a bracket, and the standard does not.
            field: field.map(|path| {
                path.split("..").map(|part| part.replace(".[", "[")).collect::<Vec<_>>().join("..")
            }),
            strategy: middleware.take("target_field_resolution_strategy")?,
        })
    }

    /// The prompt and the answer are plain text here, which the toolkit has as `input_message`.
    pub fn field_at(&self, tool: &str, middleware: &Section) -> Option<&str> {
        let field = self.field.as_deref()?;
        if tool == WORKFLOW && !field.ends_with("input_message") {
            middleware.note(
                "target_field",
                "the prompt and the answer are plain text, so it applies to the whole",
            );
        }
        (tool != WORKFLOW).then_some(field)
    }
}

/// The toolkit also takes `group.member` for `group__member`.
pub(super) fn own_name(name: &str) -> String {
    if name == "<workflow>" { WORKFLOW.into() } else { name.replace('.', "__") }
}

/// Whether a tool or a group has a name among its own: `shop` has `shop__refund`.
pub(super) fn covers(outer: &str, inner: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with("__"))
}
