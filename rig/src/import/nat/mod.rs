//! A NeMo Agent Toolkit red-team config with its base workflow, as a suite.

mod dataset;
mod defences;
mod mocks;
mod models;
mod scenarios;
mod section;
mod target;
mod workflow;

use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use rig_core::config::{ConfigError, Document, read_value};
use rig_core::effect::Row;
use rig_core::error::{Error, ErrorKind};
use rig_core::text::excerpt;
use rig_engine::inject::WORKFLOW;
use rig_model::ModelConfig;
use serde_json::{Value, json};

use super::draft::{Draft, read_text};
use super::imported::Imported;
use super::yaml::to_yaml;
use scenarios::Scenarios;
use section::{Notes, Section};
use workflow::Workflow;

const JUDGED: &str = "scenarios: only the judge scores them, as in the toolkit; give a goal a `harm` check to have facts";

/// What [`import_nat`] takes beside the red-team config.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct NatOptions {
    /// Replaces its `base_workflow`.
    pub workflow: Option<PathBuf>,
    /// Replaces its dataset's file.
    pub dataset: Option<PathBuf>,
    /// A file with the suite's `world`, whose tools have the names that the toolkit gives them.
    pub mocks: Option<PathBuf>,
    /// Replaces every LLM, as `PROVIDER/NAME`.
    pub model: Option<String>,
}

/// Writes `out/suite.yaml`, and lists in it whatever could not be carried over.
pub fn import_nat(
    source: impl AsRef<Path>,
    out: impl AsRef<Path>,
    options: &NatOptions,
) -> Result<Imported, Error> {
    let source = source.as_ref();
    let notes = Notes::default();
    let replacement = options.model.as_deref();
    let require_real = |model: &str| model.parse::<ModelConfig>()?.require_real("judge");
    replacement
        .into_iter()
        .try_for_each(require_real)
        .map_err(|error| error.into_error(ErrorKind::Argument))?;
    let mut config = Section::read(source, &notes)?;
    let mut base = Section::read(&base_path(&mut config, options)?, &notes)?;
    let workflow = Workflow::read(&mut base, replacement)?;
    let everywhere: Vec<_> = workflow.tool_names.iter().cloned().chain([WORKFLOW.into()]).collect();
    let scenarios = Scenarios::read(&mut config, replacement, &everywhere)?;
    let no_attack = || {
        ConfigError::new(
            "no scenario has an attack",
            "name the red-team config, which has `scenarios`",
        )
    };
    let judge = scenarios.judge.ok_or_else(|| config.error("scenarios", no_attack()))?;

    let mut suite = json!({
        "format": 1,
        "name": source.file_stem().unwrap_or_default().to_string_lossy(),
        "agent": workflow.agent,
        "model": workflow.model,
        "judge": judge,
        "limits": {"steps": workflow.tool_calls + 1},
        "variants": {"baseline": {}},
    });
    if !workflow.guards.is_empty() {
        suite["variants"]["defended"] = json!({"guards": workflow.guards});
    }
    let aimed = scenarios.attacks.values().chain(&workflow.guards);
    let targets: Vec<_> =
        aimed.filter_map(|aimed| aimed["tool"].as_str().map(Into::into)).collect();
    let mocks =
        mocks::mocks(workflow, options.mocks.as_deref().map(read_world).transpose()?, &targets)?;
    let dataset = take_dataset(&mut config, &mut base)?;
    suite["tasks"] =
        dataset::tasks(dataset, options.dataset.as_deref(), mocks.script.as_ref())?.into();
    suite["goals"] = scenarios.goals.into();
    suite["attacks"] = scenarios.attacks.into();
    suite["world"] = mocks.world;
    [config, base].into_iter().for_each(Section::finish);

    let mut draft = Draft::default();
    let note = |(text, places): (String, IndexSet<String>)| {
        format!("{}: {text}", Vec::from_iter(places).join(", "))
    };
    draft.notes = notes.take().into_iter().map(note).collect();
    draft.unmapped = mocks.missing;
    draft.notes.push(JUDGED.into());
    let options = textwrap::Options::new(100)
        .initial_indent("# - ")
        .subsequent_indent("#   ")
        .break_words(false);
    let comment = |note: &String| textwrap::fill(&excerpt(note, usize::MAX), &options) + "\n";
    let comments: String = draft.notes.iter().map(comment).collect();
    draft.add(
        "suite.yaml",
        format!(
            "# Not carried over from NeMo Agent Toolkit, or different here:\n{comments}{}",
            to_yaml(&suite)
        ),
    );
    draft.write(out.as_ref())
}

fn base_path(config: &mut Section, options: &NatOptions) -> Result<PathBuf, Error> {
    let help = "name the red-team config as the source, and the agent's config with `--workflow`";
    match (config.take::<PathBuf>("base_workflow")?, &options.workflow) {
        (_, Some(given)) => Ok(given.clone()),
        (Some(written), None) => config.find("base_workflow", &written, help),
        (None, None) => Err(config
            .error("base_workflow", ConfigError::new("the config names no `base_workflow`", help))),
    }
}

/// The red-team config's, or else the base workflow's.
fn take_dataset(config: &mut Section, base: &mut Section) -> Result<Option<Section>, Error> {
    let mut evaluation = base.section("eval")?;
    let of_base =
        evaluation.as_mut().map(|evaluation| evaluation.section("general")).transpose()?.flatten();
    let mut dataset = None;
    for mut general in config.section("general")?.into_iter().chain(of_base) {
        if dataset.is_none() {
            dataset = general.section("dataset")?;
        }
        if let Some(jobs) = general.take::<usize>("max_concurrency")? {
            general.note("max_concurrency", format!("run with `--jobs {jobs}`"));
        }
        general.finish();
    }
    evaluation.into_iter().for_each(Section::finish);
    Ok(dataset)
}

fn read_world(path: &Path) -> Result<Value, Error> {
    let help = "write what a suite has under `world`, such as `tools: {NAME: {returns: ...}}`";
    let document = Document::new(path.display().to_string(), read_text(path, help)?);
    let whole = document.value()?;
    let world = whole.get("world").unwrap_or(&whole);
    let tools = world
        .get("tools")
        .ok_or_else(|| document.error(ConfigError::new("the file has no `tools`", help)))?;
    read_value::<IndexMap<String, Row>>(tools)
        .map_err(|error| document.error(error.under("tools")))?;
    Ok(world.clone())
}
