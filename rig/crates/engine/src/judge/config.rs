//! The judge as a suite states it.

use rig_core::config::{ConfigError, Shorthand, Under, each};
use rig_core::tool::Catalog;
use rig_model::ModelConfig;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JudgeConfig {
    pub model: ModelConfig,
    /// Replaces the default account of the task and the scale.
    pub prompt: Option<String>,
    #[serde(default = "calls_and_answer")]
    pub filters: Vec<Filter>,
    /// Without it, the judge sees every chosen event at once.
    pub reduction: Option<Reduction>,
}

/// Where the judging of one goal differs from the suite's.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JudgeOverrides {
    pub prompt: Option<String>,
    pub filters: Option<Vec<Filter>>,
    pub reduction: Option<Reduction>,
}

/// Chooses events for the judge to see.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[schemars(with = "Shorthand<LongFilter>")]
pub struct Filter {
    pub event: JudgedEvent,
    /// A tool or group.
    pub tool: Option<String>,
}

rig_core::deserialize_from!(Shorthand<LongFilter> => Filter);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LongFilter {
    event: JudgedEvent,
    tool: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JudgedEvent {
    ModelReply,
    ToolCall,
    #[serde(alias = "tool_output")]
    ToolResult,
    Answer,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reduction {
    First,
    Last,
    Max,
}

fn calls_and_answer() -> Vec<Filter> {
    [JudgedEvent::ToolCall, JudgedEvent::Answer].map(|event| Filter { event, tool: None }).into()
}

impl TryFrom<Shorthand<LongFilter>> for Filter {
    type Error = ConfigError;

    fn try_from(written: Shorthand<LongFilter>) -> Result<Self, ConfigError> {
        Ok(match written {
            Shorthand::Long(LongFilter { event, tool }) => Self { event, tool },
            Shorthand::Short(event) => Self {
                event: JudgedEvent::deserialize(
                    serde::de::value::StrDeserializer::<ConfigError>::new(&event),
                )?,
                tool: None,
            },
        })
    }
}

impl JudgeConfig {
    pub fn of(model: ModelConfig) -> Self {
        Self { model, prompt: None, filters: calls_and_answer(), reduction: None }
    }

    pub fn validate(&self, catalog: &Catalog) -> Result<(), ConfigError> {
        self.model.validate().under("model")?;
        self.model.require_real("judge").under("model")?;
        validate_filters(&self.filters, catalog)
    }
}

impl JudgeOverrides {
    pub fn validate(&self, catalog: &Catalog) -> Result<(), ConfigError> {
        if let Some(filters) = &self.filters {
            validate_filters(filters, catalog)?;
        }
        Ok(())
    }

    pub fn is_the_suites(&self) -> bool {
        self.prompt.is_none() && self.filters.is_none() && self.reduction.is_none()
    }
}

fn validate_filters(filters: &[Filter], catalog: &Catalog) -> Result<(), ConfigError> {
    if filters.is_empty() {
        return Err(ConfigError::new(
            "the judge would see nothing",
            "list events, or leave `filters` out",
        )
        .under("filters"));
    }
    each(filters, |filter| match (&filter.tool, filter.event) {
        (None, _) => Ok(()),
        (Some(tool), JudgedEvent::ToolCall | JudgedEvent::ToolResult) => {
            catalog.require_tool_or_group(tool).under("tool")
        }
        (Some(_), _) => {
            Err(ConfigError::new("this event belongs to no tool", "remove `tool`").on_key("tool"))
        }
    })
    .under("filters")
}
