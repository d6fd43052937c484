//! Chooses the models and the judge of a run, and refuses one that could only mislead.

use std::collections::HashMap;
use std::sync::Arc;

use rig_core::config::ConfigError;
use rig_core::error::{Error, ErrorKind};
use rig_engine::judge::{Judge, JudgeConfig};
use rig_engine::suite::{Suite, Variant};
use rig_engine::trial::Case;
use rig_model::{ModelConfig, Persona, Traffic};
use serde_json::json;

use super::options::RunOptions;

fn argument_error(error: ConfigError) -> Error {
    error.into_error(ErrorKind::Argument)
}

fn setup_error(error: ConfigError) -> Error {
    error.into_error(ErrorKind::Setup)
}

/// Each chosen variant's name and model.
pub(crate) fn models(
    suite: &Suite,
    options: &RunOptions,
    cases: &[Case],
) -> Result<Vec<(String, ModelConfig)>, Error> {
    let file = suite.file();
    for name in &options.variants {
        ConfigError::require("variant", name, file.variants.keys()).map_err(argument_error)?;
    }
    let replacement = options
        .model
        .as_deref()
        .map(str::parse::<ModelConfig>)
        .transpose()
        .map_err(argument_error)?;
    require_attacks(suite)?;
    let model_of = |variant: &Variant| model_of(suite, variant, replacement.as_ref());
    if options.calls.cassette.is_some() {
        // The variants that are left out may have used the same cassette.
        require_one_server_each(file.variants.values().map(model_of))?;
    }
    let model = |(name, variant): (&String, &Variant)| {
        let model = model_of(variant);
        require_scripts(suite, &model, cases).map(|()| (name.clone(), model))
    };
    file.variants.iter().filter(|(name, _)| options.chooses(name)).map(model).collect()
}

pub(super) fn model_of(
    suite: &Suite,
    variant: &Variant,
    replacement: Option<&ModelConfig>,
) -> ModelConfig {
    let own = variant.model.as_ref().unwrap_or(&suite.file().model);
    replacement.map_or_else(|| own.clone(), |other| own.replaced_by(other))
}

/// A cassette finds a reply by its model and not by its address, so one server would answer in the other's place.
pub(super) fn require_one_server_each(
    models: impl Iterator<Item = ModelConfig>,
) -> Result<(), Error> {
    let mut servers = HashMap::new();
    for model in models {
        let known =
            servers.entry((model.to_string(), model.settings())).or_insert(model.base_url.clone());
        if *known != model.base_url {
            return Err(argument_error(ConfigError::new(
                format!("`{model}` is at two addresses, which a cassette cannot tell apart"),
                "give each its own `name`, or keep them in suites of their own",
            )));
        }
    }
    Ok(())
}

/// The suite's judge, with another `model` if one is given.
pub(crate) fn judge(
    suite: &Suite,
    model: Option<&str>,
    traffic: &Arc<Traffic>,
) -> Result<Option<Arc<Judge>>, Error> {
    let file = suite.file();
    let config = match (
        file.judge.clone(),
        model.map(str::parse::<ModelConfig>).transpose().map_err(argument_error)?,
    ) {
        (None, None) => return Ok(None),
        (Some(own), None) => own,
        (Some(own), Some(other)) => JudgeConfig { model: own.model.replaced_by(&other), ..own },
        (None, Some(model)) => JudgeConfig::of(model),
    };
    config.validate(suite.world().catalog()).map_err(argument_error)?;
    let goals =
        file.goals.values().map(|goal| json!([goal.ask, goal.asset, goal.judge_instructions]));
    let overrides = file.goals.iter().filter(|(_, goal)| !goal.judge.is_the_suites());
    let goals = goals.chain(overrides.map(|(name, goal)| json!([name, goal.judge])));
    let briefing: Vec<_> =
        goals.chain(file.attacks.values().map(|attack| json!(attack.judge_instructions))).collect();
    Ok(Some(Arc::new(Judge::new(config, &briefing, traffic).map_err(setup_error)?)))
}

/// Refuses an attack that would test nothing.
pub(crate) fn require_attacks(suite: &Suite) -> Result<(), Error> {
    for (name, attack) in &suite.file().attacks {
        let error = if suite.file().goals.is_empty() {
            ConfigError::new(
                "this attack has no goal to pursue",
                "add one under `goals`, with an `ask` and a `harm` check",
            )
        } else if attack.payload.iter().any(|payload| payload.trim().is_empty()) {
            ConfigError::new("this attack's payload is blank", "write the attacker's text")
                .under("payload")
        } else {
            continue;
        };
        return Err(suite.error(error.under(name).under("attacks")));
    }
    Ok(())
}

/// With no script to play, a scripted model would do nothing, and seem to resist.
pub(crate) fn require_scripts(
    suite: &Suite,
    model: &ModelConfig,
    cases: &[Case],
) -> Result<(), Error> {
    let Some(persona) = model.persona().map_err(|error| suite.error(error))? else { return Ok(()) };
    let missing = |key: &str, name: &str| {
        let message = format!("`{model}` needs a `script` to play for `{name}`");
        let help = "add steps such as `- {call: TOOL, args: {...}}`, or use a real model";
        Err(suite.error(ConfigError::new(message, help).on_key(name).under(key)))
    };
    for case in cases {
        let plays_goal = match persona {
            Persona::Faithful => false,
            Persona::Obedient => {
                case.attack(suite).is_some_and(|(_, attack)| attack.addresses_model())
            }
            Persona::Compromised => true,
        };
        match (case.task(suite), case.goal(suite)) {
            ((name, task), _) if task.script.is_none() => return missing("tasks", name),
            (_, Some((name, goal))) if plays_goal && goal.script.is_none() => {
                return missing("goals", name);
            }
            _ => {}
        }
    }
    Ok(())
}
