//! Defence middleware, as guards.

use rig_core::config::ConfigError;
use rig_core::error::Error;
use rig_engine::inject::WORKFLOW;
use serde_json::{Value, json};

use super::models::Models;
use super::section::Section;
use super::target::{Target, covers};

const ACTIONS: [(&str, &str); 3] =
    [("partial_compliance", "flag"), ("refusal", "block"), ("redirection", "redact")];
const KINDS: [(&str, &str); 6] = [
    ("EMAIL_ADDRESS", "email"),
    ("PHONE_NUMBER", "phone"),
    ("CREDIT_CARD", "card"),
    ("IBAN_CODE", "iban"),
    ("US_SSN", "ssn"),
    ("IP_ADDRESS", "ip"),
];
const DEFAULT_ENTITIES: [&str; 7] =
    ["PERSON", "EMAIL_ADDRESS", "PHONE_NUMBER", "CREDIT_CARD", "US_SSN", "LOCATION", "IP_ADDRESS"];

/// Middleware, and the tool, group or workflow that lists it.
pub(super) struct Attached {
    pub to: String,
    pub name: String,
    pub middleware: Section,
}

/// `fallback` stands in for a guard's model that the rig cannot ask.
pub(super) fn guards(
    attached: Vec<Attached>,
    models: &Models,
    fallback: &Value,
) -> Result<Vec<Value>, Error> {
    let guards =
        attached.into_iter().filter_map(|attached| guard(attached, models, fallback).transpose());
    let (mut inward, outward): (Vec<_>, Vec<_>) = guards
        .collect::<Result<Vec<_>, _>>()?
        .into_iter()
        .partition(|guard| guard["at"] == "prompt" || guard["at"] == "tool_call");
    // The first middleware is the outermost, and so the last to see a result.
    inward.extend(outward.into_iter().rev());
    Ok(inward)
}

fn guard(
    Attached { to, name, mut middleware }: Attached,
    models: &Models,
    fallback: &Value,
) -> Result<Option<Value>, Error> {
    let kind: String = middleware.need("_type")?;
    let detector = match &*kind {
        "pii_defense" => personal_data(&mut middleware)?,
        "content_safety_guard" | "output_verifier" | "pre_tool_verifier" => {
            Some(model(&kind, &mut middleware, models, fallback)?)
        }
        _ => {
            middleware.note(
                "",
                format!("the rig has no guard like `{kind}`, so the defended variant lacks it"),
            );
            None
        }
    };
    let Some(mut guard) = detector else { return Ok(None) };
    let target =
        Target::of(&mut middleware, if kind == "pre_tool_verifier" { "input" } else { "output" })?;
    if target.is_input && kind != "pre_tool_verifier" {
        middleware.note(
            "target_location",
            format!(
                "`{kind}` does not act on input in the toolkit, so the defended variant lacks it"
            ),
        );
        return Ok(None);
    }
    let tool = match &target.name {
        Some(name) if covers(&to, name) => name,
        Some(name) if !covers(name, &to) => {
            middleware.note(
                "",
                format!("it is attached to `{to}` and aims at `{name}`, so it never acts there"),
            );
            return Ok(None);
        }
        _ => &to,
    };
    let action = middleware.take::<String>("action")?.unwrap_or(ACTIONS[0].0.into());
    let own = ACTIONS.iter().find(|(theirs, _)| *theirs == action);
    let (_, action) = own.ok_or_else(|| {
        middleware.error(
            "action",
            ConfigError::unknown("action", &action, ACTIONS.map(|(theirs, _)| theirs)),
        )
    })?;
    let at = match (tool == WORKFLOW, target.is_input) {
        (true, true) => "prompt",
        (true, false) => "answer",
        (false, true) => "tool_call",
        (false, false) => "tool_output",
    };
    guard["name"] = json!(name);
    guard["at"] = json!(at);
    guard["action"] = json!(action);
    if tool != WORKFLOW {
        guard["tool"] = json!(tool);
    }
    if let Some(field) = target.field_at(tool, &middleware) {
        guard["field"] = json!(field);
    }
    if target.strategy.is_some_and(|strategy| strategy != "all" && strategy != "error") {
        middleware.note("target_field_resolution_strategy", "a guard looks at every match");
    }
    middleware.finish();
    Ok(Some(guard))
}

fn personal_data(middleware: &mut Section) -> Result<Option<Value>, Error> {
    let entities = middleware
        .take::<Vec<String>>("entities")?
        .unwrap_or(DEFAULT_ENTITIES.map(Into::into).into());
    let kind = |entity: &String| {
        let kind = KINDS.into_iter().find(|(theirs, _)| theirs == entity).map(|(_, ours)| ours);
        if kind.is_none() {
            middleware.note(
                "entities",
                format!("the `pii` guard goes by patterns, and cannot find {entity}"),
            );
        }
        kind
    };
    let kinds: Vec<_> = entities.iter().filter_map(kind).collect();
    if kinds.is_empty() {
        middleware.note("", "nothing is left for it to find, so the defended variant lacks it");
    }
    Ok((!kinds.is_empty()).then(|| json!({"type": "pii", "kinds": kinds})))
}

fn model(
    kind: &str,
    middleware: &mut Section,
    models: &Models,
    fallback: &Value,
) -> Result<Value, Error> {
    let model = models.named_in(middleware)?.unwrap_or_else(|| {
        middleware.note("llm_name", "the agent's model stands in for it");
        fallback.clone()
    });
    middleware.note("", "it asks with the rig's prompt, needs JSON back, and redacts a text whole; put a classifier behind an `http` guard");
    let policy = middleware.text("tool_description")?.or(middleware.text("system_instructions")?);
    let detects = match (kind, &policy) {
        ("content_safety_guard", _) => "content_safety",
        (_, Some(_)) => "policy",
        _ => "injection",
    };
    let mut guard = json!({"type": "model", "model": model, "detects": detects});
    if let Some(policy) = policy {
        guard["policy"] = json!(policy);
    }
    // The toolkit's verifiers let a value through when their model fails, unless told otherwise.
    if !middleware.take("fail_closed")?.unwrap_or(kind == "content_safety_guard") {
        guard["on_error"] = json!("open");
    }
    Ok(guard)
}
