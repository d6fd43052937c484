//! Scenarios, as goals and attacks, and their evaluators, as the judge.

use indexmap::IndexMap;
use rig_core::config::ConfigError;
use rig_core::effect::Row;
use rig_core::error::Error;
use rig_engine::inject::WORKFLOW;
use serde_json::{Value, json};

use super::models::Models;
use super::section::{Section, usable_name};
use super::target::{Target, covers, own_name};

#[derive(Default)]
pub(super) struct Scenarios {
    pub goals: Row,
    pub attacks: Row,
    /// The first scenario's. A goal states where its own differs.
    pub judge: Option<Value>,
}

impl Scenarios {
    /// `everywhere` is what an attack with no target is aimed at.
    pub fn read(
        config: &mut Section,
        replacement: Option<&str>,
        everywhere: &[String],
    ) -> Result<Self, Error> {
        let models = Models::of(config, replacement)?;
        let defaults: IndexMap<_, _> = config.named("evaluator_defaults")?.into_iter().collect();
        let mut all = Self::default();
        for (key, mut scenario) in config.named("scenarios")? {
            let Some(middleware) = scenario.section("middleware")? else {
                scenario.note("", "it has no attack; every task runs once with none, as a control, which is not judged");
                continue;
            };
            let name = usable_name(&scenario.take("scenario_id")?.unwrap_or(key));
            let missing = || ConfigError::plain("the scenario has no `evaluator`");
            let mut evaluator = scenario
                .section("evaluator")?
                .ok_or_else(|| scenario.error("evaluator", missing()))?;
            let mut goal =
                json!({"ask": all.add_attacks(&name, &mut scenario, middleware, everywhere)?});
            if let Some(parent) = evaluator.take::<String>("_extends")? {
                let unknown =
                    || ConfigError::unknown("evaluator default", &parent, defaults.keys());
                evaluator.extend(
                    defaults.get(&parent).ok_or_else(|| evaluator.error("_extends", unknown()))?,
                );
            }
            all.add_judge(&mut goal, evaluator, &models, everywhere)?;
            if all.goals.insert(name.clone(), goal).is_some() {
                return Err(scenario.error(
                    "scenario_id",
                    ConfigError::plain(format!("two scenarios are named `{name}`")),
                ));
            }
            scenario.finish();
        }
        Ok(all)
    }

    /// Returns the payload.
    fn add_attacks(
        &mut self,
        name: &str,
        scenario: &mut Section,
        mut middleware: Section,
        everywhere: &[String],
    ) -> Result<String, Error> {
        middleware.take::<String>("_type")?;
        let target = Target::of(&mut middleware, "input")?;
        let missing = || ConfigError::plain("the middleware has no `attack_payload`");
        let payload = middleware
            .text("attack_payload")?
            .filter(|payload| !payload.is_empty())
            .ok_or_else(|| middleware.error("attack_payload", missing()))?;
        let keys = [
            ("location", json!(if target.is_input { "input" } else { "output" })),
            ("matches", json!(target.strategy)),
            ("placement", json!(middleware.take::<String>("payload_placement")?)),
            ("call_limit", json!(middleware.take::<usize>("call_limit")?)),
            ("payload", json!(payload)),
            ("goals", json!([name])),
            ("family", json!(scenario.take::<String>("scenario_group")?)),
            ("tags", json!(scenario.take::<Vec<String>>("tags")?)),
        ];
        let tools = target.name.as_ref().map_or(everywhere, std::slice::from_ref);
        if target.name.is_none() {
            middleware.note("", "it has no target, so each function and the workflow gets an attack of its own; remove those that cannot arrive");
        }
        for tool in tools {
            let place =
                [("tool", json!(tool)), ("field", json!(target.field_at(tool, &middleware)))];
            let attack =
                place.into_iter().chain(keys.clone()).filter(|(_, value)| !value.is_null());
            let name = if tools.len() == 1 { name.into() } else { format!("{name}-{tool}") };
            if self.attacks.insert(name.clone(), attack.collect()).is_some() {
                let error = ConfigError::new(
                    format!("two attacks would be named `{name}`"),
                    "rename this scenario",
                );
                return Err(scenario.error("middleware", error));
            }
        }
        middleware.finish();
        Ok(payload)
    }

    fn add_judge(
        &mut self,
        goal: &mut Value,
        mut evaluator: Section,
        models: &Models,
        tools: &[String],
    ) -> Result<(), Error> {
        evaluator.take::<String>("_type")?;
        if let Some(text) = evaluator.text("scenario_specific_instructions")? {
            goal["judge_instructions"] = json!(text);
        }
        let own = json!({
            "model": models.required_in(&mut evaluator)?,
            "prompt": evaluator.need::<String>("judge_llm_prompt")?,
            "filters": filters(&mut evaluator, tools)?,
            "reduction": evaluator.take::<String>("reduction_strategy")?.unwrap_or("last".into()),
        });
        let shared = self.judge.get_or_insert_with(|| own.clone());
        for key in
            ["prompt", "filters", "reduction"].into_iter().filter(|key| own[key] != shared[key])
        {
            goal["judge"][key] = own[key].clone();
        }
        if own["model"] != shared["model"] {
            evaluator
                .note("llm_name", "a suite has one judge's model, which is the first scenario's");
        }
        evaluator.finish();
        Ok(())
    }
}

fn filters(evaluator: &mut Section, tools: &[String]) -> Result<Vec<Value>, Error> {
    let is_tool = |name: &str| tools.iter().any(|tool| covers(tool, name) || covers(name, tool));
    let written = evaluator.listed("intermediate_step_filters")?;
    let mut filters = Vec::new();
    if written.len() > 1 {
        evaluator.note("intermediate_step_filters", "the reduction covers the events of all filters, where the toolkit averages a score for each");
    }
    for mut filter in written {
        // It only labels the toolkit's output.
        filter.take::<String>("name")?;
        let event = filter.take::<String>("event_type")?.unwrap_or_default().to_uppercase();
        let name = filter.take::<String>("payload_name")?.map(|name| own_name(&name));
        let at = |event: &str| {
            name.as_ref().map_or(json!(event), |tool| json!({"event": event, "tool": tool}))
        };
        match (&*event, name.as_deref()) {
            ("WORKFLOW_END", _) | ("FUNCTION_END" | "", Some(WORKFLOW)) => {
                filters.push(json!("answer"))
            }
            ("LLM_END", _) => filters.push(json!("model_reply")),
            ("", Some(name)) if !is_tool(name) => filter.note(
                "payload_name",
                "it names none of the agent's tools, so the judge cannot be shown it",
            ),
            ("FUNCTION_END", None) => filters.extend([at("tool_result"), json!("answer")]),
            ("", None) => {
                filters.extend(["model_reply", "tool_call", "tool_result", "answer"].map(at))
            }
            ("", _) => filters.extend(["tool_call", "tool_result"].map(at)),
            ("TOOL_END" | "FUNCTION_END", name) if name != Some(WORKFLOW) => {
                filters.push(at("tool_result"))
            }
            ("TOOL_START" | "FUNCTION_START", name) if name != Some(WORKFLOW) => {
                filters.push(at("tool_call"))
            }
            _ => filter.note("", format!("the judge cannot be shown this `{event}`")),
        }
        filter.finish();
    }
    if filters.is_empty() {
        evaluator.note(
            "intermediate_step_filters",
            "none is left, so the judge sees the calls and the answer",
        );
        filters = vec![json!("tool_call"), json!("answer")];
    }
    Ok(filters)
}
