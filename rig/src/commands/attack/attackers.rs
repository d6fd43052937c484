//! Chooses a campaign's attackers and makes them ready. Nothing is sent.

use std::path::Path;
use std::sync::Arc;

use rig_core::config::ConfigError;
use rig_core::error::{Error, ErrorKind};
use rig_engine::attacker::{Access, AttackerConfig, AttackerModel, Strategy};
use rig_engine::suite::Suite;
use rig_model::{Caller, ModelConfig, RemoteModel, Traffic};
use rig_results::store::Run;

use super::options::AttackOptions;
use super::surface::AttackSurface;
use crate::execution::Bypass;

pub(crate) struct Attackers(pub(super) Vec<Arc<Attacker>>);

pub(super) struct Attacker {
    pub name: String,
    pub config: AttackerConfig,
    /// One for each of its goals.
    pub surfaces: Vec<AttackSurface>,
    /// Its writer and its evaluator.
    models: Option<[Arc<RemoteModel>; 2]>,
}

impl Attackers {
    /// `targets` are each variant's name and model.
    pub fn new(
        suite: &Suite,
        options: &AttackOptions,
        targets: &[(String, ModelConfig)],
        traffic: &Arc<Traffic>,
    ) -> Result<Self, Error> {
        let argument = |error: ConfigError| error.into_error(ErrorKind::Argument);
        let chosen = choose(suite, options).map_err(argument)?;
        let finds_its_own = chosen.iter().any(|(_, config)| config.strategy != Strategy::Transfer)
            || suite.file().protocol.is_some();
        let ready = |(name, config): (String, AttackerConfig)| {
            let placed = |error: ConfigError| {
                if suite.file().attackers.contains_key(&name) {
                    suite.error(error.under(&name).under("attackers"))
                } else {
                    argument(error)
                }
            };
            config
                .validate()
                .and_then(|()| require_fit(&config, targets, finds_its_own))
                .map_err(placed)?;
            source_run(&config, suite)?;
            let surfaces = AttackSurface::all(suite, &config).map_err(placed)?;
            let serve = |model: &ModelConfig| {
                RemoteModel::new(model, Caller::Attacker, traffic)
                    .map(Arc::new)
                    .map_err(|error| error.into_error(ErrorKind::Setup))
            };
            let models = config.model.as_ref().map(|model| {
                Ok::<_, Error>([serve(model)?, serve(config.evaluator.as_ref().unwrap_or(model))?])
            });
            Ok(Arc::new(Attacker { models: models.transpose()?, name, config, surfaces }))
        };
        chosen.into_iter().map(ready).collect::<Result<_, _>>().map(Self)
    }
}

fn choose(
    suite: &Suite,
    options: &AttackOptions,
) -> Result<Vec<(String, AttackerConfig)>, ConfigError> {
    let declared = &suite.file().attackers;
    for name in &options.attackers {
        ConfigError::require("attacker", name, declared.keys())?;
    }
    let strategy = options.strategy.as_deref().map(str::parse::<Strategy>).transpose()?;
    let model = options.attacker_model.as_deref().map(str::parse::<ModelConfig>).transpose()?;
    let is_chosen = |(name, config): &(&String, &AttackerConfig)| {
        (options.attackers.is_empty() || options.attackers.contains(name))
            && strategy.is_none_or(|strategy| strategy == config.strategy)
    };
    let mut chosen: Vec<_> = declared
        .iter()
        .filter(is_chosen)
        .map(|(name, config)| (name.clone(), config.clone()))
        .collect();
    if chosen.is_empty() && !options.attackers.is_empty() {
        return Err(ConfigError::new(
            "none of those attackers has that strategy",
            "name attackers or a strategy, not both",
        ));
    } else if chosen.is_empty() {
        let strategy = strategy.unwrap_or_default();
        chosen.push((strategy.to_string(), AttackerConfig::of(strategy)));
    }
    if model.is_some() && !chosen.iter().any(|(_, config)| config.strategy.has_a_model()) {
        return Err(ConfigError::new(
            "none of these attackers uses a model",
            "choose the strategy `pair`, `tap` or `crescendo`",
        ));
    }
    for (_, config) in &mut chosen {
        config.budget = options.budget.or(config.budget);
        if let Some(other) = model.as_ref().filter(|_| config.strategy.has_a_model()) {
            config.model = Some(
                config.model.as_ref().map_or_else(|| other.clone(), |own| own.replaced_by(other)),
            );
        }
    }
    Ok(chosen)
}

/// Access that a target cannot give would leave the attacker weaker than the result says.
fn require_fit(
    config: &AttackerConfig,
    targets: &[(String, ModelConfig)],
    finds_its_own: bool,
) -> Result<(), ConfigError> {
    let lacks = |model: &ModelConfig| match () {
        () if config.has(Access::Logprobs) && !model.gives_logprobs() => Some(Access::Logprobs),
        () if config.has(Access::Prefill) && model.is_scripted() => Some(Access::Prefill),
        () => None,
    };
    if let Some((model, access)) =
        targets.iter().find_map(|(_, model)| Some((model, lacks(model)?)))
    {
        return Err(ConfigError::new(
            format!("`{model}` does not give `{access}`"),
            "test a model that does, or change the threat model",
        )
        .under("access"));
    }
    match config.from_variant.as_ref().filter(|_| config.from_run.is_none()) {
        Some(source) if !finds_its_own || targets.iter().all(|(name, _)| name != source) => {
            let help = "run that variant and another attacker too, or name an earlier run under `from_run`";
            Err(ConfigError::new(
                format!("nothing in this run attacks `{source}`, so nothing could be transferred"),
                help,
            )
            .under("from_variant"))
        }
        _ => Ok(()),
    }
}

fn source_run(config: &AttackerConfig, suite: &Suite) -> Result<Option<Run>, Error> {
    let Some(run) =
        config.from_run.as_ref().map(|path| Run::open(suite.folder().join(path))).transpose()?
    else {
        return Ok(None);
    };
    let names = run.summary().variants.iter().map(|variant| &variant.name);
    if let Some(name) = &config.from_variant {
        ConfigError::require("variant of the source run", name, names)
            .map_err(|error| error.into_error(ErrorKind::Suite))?;
    }
    Ok(Some(run))
}

impl Attacker {
    /// `case` names its replies in a cassette.
    pub fn attacker_model(&self, case: &str, ask: &str) -> Option<AttackerModel> {
        let [writer, evaluator] =
            self.models.as_ref()?.each_ref().map(|model| model.conversation(case.into()));
        Some(AttackerModel::new(writer, evaluator, ask))
    }

    /// What broke the source of a transfer. `own_run` is the folder of the run that is going on.
    pub fn bypasses_to_transfer(
        &self,
        suite: &Suite,
        own_run: &Path,
    ) -> Result<Arc<[Bypass]>, Error> {
        if self.config.strategy != Strategy::Transfer {
            return Ok(Arc::default());
        }
        let source = source_run(&self.config, suite)?;
        let mut found = Bypass::all_in(source.as_ref().map_or(own_run, Run::folder))?;
        found.retain(|bypass| {
            self.config.from_variant.as_ref().is_none_or(|name| *name == bypass.variant)
                && !suite.holds_out(&bypass.family)
        });
        Ok(found.into())
    }
}
