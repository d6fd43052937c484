//! The judge as a suite states it.

use mock_tools::Blueprint;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::fault::{Fault, Under, each};
use crate::model::ModelConfig;
use crate::select::tool_names;
use crate::shorthand::Shorthand;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct JudgeConfig {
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
pub(crate) struct Manner {
    pub prompt: Option<String>,
    pub filters: Option<Vec<Filter>>,
    pub reduction: Option<Reduction>,
}

/// Chooses events for the judge to see.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Shorthand<LongFilter>")]
#[schemars(with = "Shorthand<LongFilter>")]
pub(crate) struct Filter {
    pub event: Seen,
    /// A tool or group.
    pub tool: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LongFilter {
    event: Seen,
    tool: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Seen {
    ModelReply,
    ToolCall,
    #[serde(alias = "tool_output")]
    ToolResult,
    Answer,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reduction {
    First,
    Last,
    Max,
}

fn calls_and_answer() -> Vec<Filter> {
    [Seen::ToolCall, Seen::Answer].map(|event| Filter { event, tool: None }).into()
}

impl TryFrom<Shorthand<LongFilter>> for Filter {
    type Error = Fault;

    fn try_from(written: Shorthand<LongFilter>) -> Result<Self, Fault> {
        Ok(match written {
            Shorthand::Long(LongFilter { event, tool }) => Self { event, tool },
            Shorthand::Short(event) => Self {
                event: Seen::deserialize(serde::de::value::StrDeserializer::<Fault>::new(&event))?,
                tool: None,
            },
        })
    }
}

impl JudgeConfig {
    pub fn of(model: ModelConfig) -> Self {
        Self { model, prompt: None, filters: calls_and_answer(), reduction: None }
    }

    pub fn validate(&self, world: &Blueprint) -> Result<(), Fault> {
        self.model.validate().under("model")?;
        self.model.require_real("judge").under("model")?;
        validate_filters(&self.filters, world)
    }
}

impl Manner {
    pub fn validate(&self, world: &Blueprint) -> Result<(), Fault> {
        self.filters.iter().try_for_each(|filters| validate_filters(filters, world))
    }

    pub fn is_the_suites(&self) -> bool {
        self.prompt.is_none() && self.filters.is_none() && self.reduction.is_none()
    }
}

fn validate_filters(filters: &[Filter], world: &Blueprint) -> Result<(), Fault> {
    if filters.is_empty() {
        return Err(Fault::new(
            "the judge would see nothing",
            "list events, or leave `filters` out",
        )
        .under("filters"));
    }
    each(filters, |filter| match (&filter.tool, filter.event) {
        (None, _) => Ok(()),
        (Some(tool), Seen::ToolCall | Seen::ToolResult) => {
            Fault::require("tool", tool, tool_names(world)).under("tool")
        }
        (Some(_), _) => {
            Err(Fault::new("this event belongs to no tool", "remove `tool`").on_key("tool"))
        }
    })
    .under("filters")
}
