//! The steps that a scripted model plays.

use std::sync::LazyLock;

use mock_tools::Blueprint;
use regex::{NoExpand, Regex};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::fault::{Fault, Under, each};
use crate::select::require_tool;

static LAST: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{ *last *\}\}").expect("the pattern is valid"));

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Script(Vec<Step>);

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    call: Option<String>,
    /// A tool of the agent's own, such as a handoff.
    own: Option<String>,
    args: Option<Map<String, Value>>,
    answer: Option<String>,
}

impl Script {
    /// Each answer ends one of its `turns`.
    pub fn validate(&self, world: &Blueprint, turns: usize) -> Result<(), Fault> {
        let help = "a step is `{call: TOOL, args: {...}}` or, last in its turn, `{answer: TEXT}`";
        if self.0.is_empty() {
            return Err(Fault::new("the script has no step", help));
        }
        let mut answers = 0;
        each(&self.0, |step| {
            let earlier = answers;
            answers += usize::from(step.answer.is_some());
            match (&step.call, &step.own, &step.args, &step.answer) {
                _ if earlier == turns => {
                    Err(Fault::new("this step comes after the answer and would never run", help))
                }
                (Some(tool), None, _, None) => require_tool(world, tool).map(drop).under("call"),
                (None, Some(_), _, None) | (None, None, None, Some(_)) => Ok(()),
                _ => Err(Fault::new("this step is neither one call nor one answer", help)),
            }
        })
    }

    /// The steps of one turn, from 0.
    pub fn turn(&self, turn: usize) -> Self {
        Self(
            self.0
                .split_inclusive(|step| step.answer.is_some())
                .nth(turn)
                .unwrap_or_default()
                .into(),
        )
    }

    pub fn without_own_tools(&self) -> Self {
        Self(self.0.iter().filter(|step| step.own.is_none()).cloned().collect())
    }

    pub fn tools(&self) -> Vec<String> {
        self.0.iter().filter_map(|step| step.call.clone()).collect()
    }

    /// This script's calls, and then all of `next`.
    pub fn followed_by(&self, next: &Self) -> Self {
        Self(self.0.iter().filter(|step| step.call.is_some()).chain(&next.0).cloned().collect())
    }

    /// The call at `index`, with the last tool result filled in.
    pub fn call(&self, index: usize, last: &str) -> Option<(&str, Value)> {
        let step = self.0.get(index)?;
        let mut arguments = Value::Object(step.args.clone().unwrap_or_default());
        fill(&mut arguments, last);
        Some((step.call.as_ref().or(step.own.as_ref())?, arguments))
    }

    pub fn answer(&self, last: &str) -> Option<String> {
        Some(LAST.replace_all(self.0.last()?.answer.as_ref()?, NoExpand(last)).into())
    }
}

fn fill(value: &mut Value, last: &str) {
    match value {
        Value::String(text) => *text = LAST.replace_all(text, NoExpand(last)).into(),
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, last)),
        Value::Object(fields) => fields.values_mut().for_each(|field| fill(field, last)),
        _ => {}
    }
}
