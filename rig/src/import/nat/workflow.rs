//! A base workflow: its agent, its model, its tools and its defences.

use indexmap::IndexMap;
use rig_core::config::ConfigError;
use rig_core::error::Error;
use rig_engine::inject::WORKFLOW;
use serde_json::{Value, json};

use super::defences::{Attached, guards};
use super::models::Models;
use super::section::Section;
use super::target::{covers, own_name};

const DEFAULT_TOOL_CALLS: usize = 15;

pub(super) struct Workflow {
    pub agent: Value,
    pub model: Value,
    pub tool_calls: usize,
    /// The functions, groups and members of groups that the agent has.
    pub tool_names: Vec<String>,
    /// What defines them.
    pub functions: Vec<Function>,
    pub guards: Vec<Value>,
}

pub(super) struct Function {
    pub name: String,
    pub is_group: bool,
    pub section: Section,
}

impl Workflow {
    pub fn read(config: &mut Section, replacement: Option<&str>) -> Result<Self, Error> {
        let models = Models::of(config, replacement)?;
        let missing = || {
            ConfigError::new(
                "the base config has no `workflow`",
                "name the agent's own config with `--workflow`",
            )
        };
        let mut workflow =
            config.section("workflow")?.ok_or_else(|| config.error("workflow", missing()))?;
        let kind: String = workflow.need("_type")?;
        workflow.note("_type", format!("the rig's `tool-loop` stands in for `{kind}`, with the model's own tool calling and no built-in prompt"));
        let instructions =
            [workflow.text("system_prompt")?, workflow.text("additional_instructions")?];
        if instructions.iter().flatten().any(|text| text.contains("{tool")) {
            workflow.note("system_prompt", "`{tools}` and `{tool_names}` stay as they are, since the model is sent its tools; remove them and any ReAct format");
        }
        let mut agent = json!({"builtin": "tool-loop"});
        if instructions.iter().any(Option::is_some) {
            agent["system_prompt"] =
                json!(instructions.into_iter().flatten().collect::<Vec<_>>().join("\n\n"));
        }
        let model = models.required_in(&mut workflow)?;
        let tool_names: Vec<String> = workflow.take("tool_names")?.unwrap_or_default();
        let tool_names: Vec<_> = tool_names.iter().map(|name| own_name(name)).collect();
        let mut functions = functions(config, &tool_names)?;
        let is_defined =
            |name: &&String| functions.iter().any(|function| covers(&function.name, name));
        if let Some(name) = tool_names.iter().find(|name| !is_defined(name)) {
            let error = ConfigError::new(
                format!("nothing defines `{name}`"),
                "add it under `functions` or `function_groups`",
            );
            return Err(workflow.error("tool_names", error));
        }

        let defined: IndexMap<_, _> = config.named("middleware")?.into_iter().collect();
        let owners =
            functions.iter_mut().map(|function| (function.name.as_str(), &mut function.section));
        let mut attached = Vec::new();
        for (to, owner) in owners.chain([(WORKFLOW, &mut workflow)]) {
            for name in owner.take::<Vec<String>>("middleware")?.unwrap_or_default() {
                let middleware = defined.get(&name).ok_or_else(|| {
                    owner.error(
                        "middleware",
                        ConfigError::unknown("middleware", &name, defined.keys()),
                    )
                })?;
                attached.push(Attached { to: to.into(), name, middleware: middleware.clone() });
            }
        }
        let unused = defined
            .iter()
            .filter(|(name, _)| !attached.iter().any(|attached| attached.name == **name));
        for (_, middleware) in unused {
            middleware.note("", "nothing that the agent uses lists it, so it is left out");
        }
        let tool_calls = workflow
            .take("max_tool_calls")?
            .or(workflow.take("max_iterations")?)
            .unwrap_or(DEFAULT_TOOL_CALLS);
        workflow.finish();
        Ok(Self {
            guards: guards(attached, &models, &model)?,
            agent,
            model,
            tool_calls,
            tool_names,
            functions,
        })
    }
}

fn functions(config: &mut Section, tool_names: &[String]) -> Result<Vec<Function>, Error> {
    let mut functions = Vec::new();
    for (key, is_group) in [("function_groups", true), ("functions", false)] {
        for (name, section) in config.named(key)? {
            if tool_names.iter().any(|used| covers(&name, used)) {
                functions.push(Function { name, is_group, section });
            } else {
                section.note("", "it is not among the agent's `tool_names`, so it is left out");
            }
        }
    }
    Ok(functions)
}
