//! Reads a suite and validates it.

mod digests;
mod document;
mod file;
mod goal_list;
mod listed;
mod payload_list;
mod payloads;
mod protocol;
mod public_text;
mod regressions;
mod schema;
mod served;
mod slots;
mod variant;
mod workload;
mod world;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use mock_tools::Blueprint;

use crate::agent::{AgentConfig, Inventory};
use crate::check::{Check, Scope};
use crate::fault::Fault;
use crate::inject::{Attack, Template};
use crate::{Error, ErrorKind, text_file};
pub(crate) use document::{Document, read_value, to_yaml};
pub(crate) use file::{Goal, SuiteFile, Task};
pub(crate) use regressions::REGRESSION;
pub use schema::suite_schema;
pub(crate) use variant::Variant;

const SUITE_FORMAT: u32 = 1;
const MAX_CASES: usize = 5_000_000;
const DEFAULT_VARIANT: &str = "baseline";

/// A valid suite, with its world built and its packs read. Cloning it is cheap.
#[derive(Clone)]
pub struct Suite(Arc<Loaded>);

struct Loaded {
    path: PathBuf,
    /// Every text file that it was read from.
    inputs: Vec<PathBuf>,
    /// Those of them that hold checks.
    check_files: Vec<PathBuf>,
    name: String,
    document: Document,
    file: SuiteFile,
    world: Arc<Blueprint>,
    /// The workload's tasks, as if they were written out.
    workload: Vec<(String, serde_json::Value)>,
    /// The same for the goals of lists.
    listed_goals: Vec<(String, serde_json::Value)>,
    /// Its saved bypasses, as they are written.
    regressions: Vec<serde_json::Value>,
    /// By attack. Empty for a literal payload.
    templates: IndexMap<String, Vec<Template>>,
    digests: OnceLock<Result<BTreeMap<String, String>, Error>>,
}

impl Suite {
    /// Reads a suite file and every file that it names. A folder stands for its `suite.yaml`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let (loaded, inputs) = text_file::noting_reads(|| Self::read(path.as_ref()));
        Ok(Self(Arc::new(Loaded { inputs, ..loaded? })))
    }

    fn read(path: &Path) -> Result<Loaded, Error> {
        let path = if path.is_dir() { path.join("suite.yaml") } else { path.to_owned() };
        if path.to_str().is_none() {
            let message =
                format!("the path {} is not UTF-8, so no run could record it", path.display());
            return Err(Error::new(ErrorKind::Suite, message).help("rename it"));
        }
        let text = text_file::read(&path).map_err(|fault| {
            let error = fault.into_error(ErrorKind::Suite);
            if path.exists() {
                error
            } else {
                error.help("`rig init` writes a suite to start from")
            }
        })?;
        let document = Document::new(path.display().to_string(), text);
        let mut file: SuiteFile = document.read(SUITE_FORMAT)?;
        if file.variants.is_empty() {
            file.variants.insert(DEFAULT_VARIANT.into(), Variant::default());
        }

        let folder = folder_of(&path);
        let world = Arc::new(
            file.world
                .build(folder, &file.secrets)
                .map_err(|fault| document.error(fault.under("world")))?,
        );
        let secrets = file.secrets.clone();
        let scope = Scope { world: &world, secrets: &secrets };
        let (listed, mut check_files) = text_file::noting_reads(|| -> Result<_, Error> {
            let workload = listed::add_tasks(&mut file, folder, &scope)
                .map_err(|fault| document.error(fault.under("workload")))?;
            let listed_goals = listed::add_goals(&mut file, folder, &scope)
                .map_err(|fault| document.error(fault.under("goal_lists")))?;
            file.validate(&scope).map_err(|fault| document.error(fault))?;
            Ok((workload, listed_goals, regressions::add(&mut file, &path, &scope)?))
        });
        let (workload, listed_goals, regressions) = listed?;
        check_files.push(path.clone());
        file.variants = variant::resolve(&file.variants).map_err(|fault| document.error(fault))?;
        let mut templates = IndexMap::new();
        for (name, attack) in &file.attacks {
            let literal = attack
                .payload
                .iter()
                .try_for_each(|payload| payloads::require_text(payload, folder));
            literal.map_err(|fault| {
                document.error(fault.under("payload").under(name).under("attacks"))
            })?;
            let in_suite =
                |fault: Fault| document.error(fault.under("payloads").under(name).under("attacks"));
            let chosen = payloads::templates(&attack.payloads, folder, in_suite)?;
            chosen
                .iter()
                .try_for_each(|template| attack.require_turns(template.text.len()))
                .map_err(in_suite)?;
            templates.insert(name.clone(), chosen);
        }
        require_few_enough_cases(&file, &templates).map_err(|fault| document.error(fault))?;
        let families = file.attacks.iter().flat_map(|(name, attack)| {
            let of_templates = templates[name]
                .iter()
                .map(|template| &template.family)
                .chain(attack.payload.first().map(|_| name));
            of_templates.map(|family| attack.family.as_ref().unwrap_or(family).as_str())
        });
        file.validate_families(&Vec::from_iter(families.collect::<BTreeSet<_>>()))
            .map_err(|fault| document.error(fault))?;
        if !file.secrets.is_empty() {
            let public_text = public_text::of(&file, &world);
            for secret in file.secrets.values_mut() {
                secret.set_public_text(Arc::clone(&public_text));
            }
        }
        let name = file
            .name
            .clone()
            .unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into());
        Ok(Loaded {
            inputs: Vec::new(),
            check_files,
            path,
            name,
            document,
            file,
            world,
            workload,
            listed_goals,
            regressions,
            templates,
            digests: OnceLock::new(),
        })
    }

    /// The suite's `name`, or else its file's.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub(crate) fn file(&self) -> &SuiteFile {
        &self.0.file
    }

    /// The file that it was read from.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// Every file that it is made of or that its agents can read, so that no output takes the place of one.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let mut inputs = self.0.inputs.clone();
        for name in self.file().variants.keys() {
            inputs.extend(self.components(name));
            inputs.extend(self.inventory(name, false).iter().flat_map(Inventory::files));
        }
        inputs
    }

    pub(crate) fn check_files(&self) -> &[PathBuf] {
        &self.0.check_files
    }

    pub(crate) fn folder(&self) -> &Path {
        folder_of(&self.0.path)
    }

    pub(crate) fn world(&self) -> &Arc<Blueprint> {
        &self.0.world
    }

    pub(crate) fn agent(&self, variant: &str) -> AgentConfig {
        self.file().agent.overridden_by(&self.file().variants[variant].agent)
    }

    /// What its checks are read against.
    pub(crate) fn scope(&self) -> Scope<'_> {
        Scope { world: self.world(), secrets: &self.file().secrets }
    }

    pub(crate) fn templates(&self, attack: usize) -> &[Template] {
        &self.0.templates[attack]
    }

    /// Places a fault in the suite's file.
    pub(crate) fn error(&self, fault: Fault) -> Error {
        self.0.document.error(fault)
    }

    /// The queries of the state checks that read a trial of this task: its own, and every goal's.
    pub(crate) fn queries(&self, task: Option<&Task>) -> Vec<String> {
        let of_goals = self.file().goals.values();
        let of_goals =
            of_goals.flat_map(|goal| goal.followed.iter().chain(&goal.harm).chain(&goal.benchmark));
        let checks = of_goals.chain(task.map(|task| &task.expect));
        let queries: BTreeSet<_> = checks.flat_map(Check::queries).collect();
        queries.into_iter().map(Into::into).collect()
    }
}

impl std::fmt::Debug for Suite {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Suite").field(&self.0.path).finish()
    }
}

/// They are counted before any is made.
fn require_few_enough_cases(
    file: &SuiteFile,
    templates: &IndexMap<String, Vec<Template>>,
) -> Result<(), Fault> {
    let attacked = file.tasks.values().filter(|task| task.attacked).count();
    let of_attack = |(attack, templates): (&Arc<Attack>, &Vec<Template>)| {
        let factors = [
            attack.tasks.as_ref().map_or(attacked, Vec::len),
            attack.goals.as_ref().map_or(file.goals.len(), Vec::len),
            templates.len().max(1),
        ];
        factors.into_iter().fold(1, usize::saturating_mul)
    };
    let cases = file
        .attacks
        .values()
        .zip(templates.values())
        .map(of_attack)
        .fold(file.tasks.len(), usize::saturating_add);
    if cases > MAX_CASES {
        let message = format!("the suite has {cases} cases, and the limit is {MAX_CASES}");
        return Err(Fault::new(message, "narrow its attacks with `tasks` or `goals`, or split it")
            .on_key("attacks"));
    }
    Ok(())
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

/// Names make up trial ids, which are split at `/` and typed into shells.
fn check_name(name: &str) -> Result<(), Fault> {
    if name.is_empty() || name.contains('/') || crate::printable::excerpt(name, usize::MAX) != name
    {
        return Err(Fault::new(
            format!("`{name}` cannot be a name"),
            "use visible characters other than `/`",
        ));
    }
    Ok(())
}
