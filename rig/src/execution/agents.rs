//! Makes each variant's agent ready in its sandbox.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rig_core::agent::{Agent, AgentConfig, Detector};
use rig_core::config::{ConfigError, Under};
use rig_core::digest::digest;
use rig_core::error::Error;
use rig_engine::suite::Suite;
use rig_sandbox::{Executable, Inventory, Program, ProgramSandbox, Sandbox};
use sha2::{Digest, Sha256};

/// Compiles each component once and reads each program's files once, however many variants use them.
pub struct Agents {
    programs: ProgramSandbox,
    /// By path. The built-in agent has none.
    components: HashMap<Option<PathBuf>, Arc<dyn Agent>>,
    inventories: HashMap<CommandAndRead, Option<Arc<Inventory>>>,
}

type CommandAndRead = (Option<Vec<String>>, Option<Vec<PathBuf>>);

impl Agents {
    pub fn new(programs: ProgramSandbox) -> Self {
        Self { programs, components: HashMap::new(), inventories: HashMap::new() }
    }

    /// What a variant's `command` could read when this was first asked.
    pub fn inventory(&mut self, suite: &Suite, variant: &str) -> Option<Arc<Inventory>> {
        let AgentConfig { command, read, .. } = suite.agent(variant);
        let is_confined = self.programs != ProgramSandbox::None;
        let known = self.inventories.entry((command, read));
        known.or_insert_with(|| inventory_of(suite, variant, is_confined).map(Arc::new)).clone()
    }

    /// Fails as [`load`](Self::load) would on a fault in the suite, and reads none of a program's files.
    pub fn check(&mut self, suite: &Suite, variant: &str) -> Result<(), Error> {
        match suite.agent(variant).command {
            Some(_) => executable(suite, variant).map(drop),
            None => self.component(suite, variant).map(drop),
        }
    }

    pub fn load(&mut self, suite: &Suite, variant: &str) -> Result<Arc<dyn Agent>, Error> {
        if suite.agent(variant).command.is_none() {
            return self.component(suite, variant);
        }
        let program = Program::new(executable(suite, variant)?, &self.programs)?;
        Ok(Arc::new(program.held_to(self.inventory(suite, variant))))
    }

    fn component(&mut self, suite: &Suite, variant: &str) -> Result<Arc<dyn Agent>, Error> {
        let written = suite.agent(variant).component;
        if !self.components.contains_key(&written) {
            let path = written.as_ref().map(|path| suite.folder().join(path));
            let component =
                Sandbox::shared(path.is_none()).and_then(|sandbox| sandbox.load(path.as_deref()));
            let component =
                component.under("component").map_err(|error| in_agent(suite, variant, error))?;
            self.components.insert(written.clone(), Arc::new(component));
        }
        Ok(Arc::clone(&self.components[&written]))
    }
}

pub fn load_detector(path: &Path) -> Result<Box<dyn Detector>, ConfigError> {
    Ok(Box::new(Sandbox::shared(false)?.load_detector(path)?))
}

/// What a variant's `command` can read, as it is now. `None` if it has none, or that is not installed.
pub fn inventory_of(suite: &Suite, variant: &str, is_confined: bool) -> Option<Inventory> {
    suite.agent(variant).command?;
    Some(executable(suite, variant).ok()?.inventory(is_confined))
}

fn executable(suite: &Suite, variant: &str) -> Result<Executable, Error> {
    Executable::find(&suite.agent(variant), suite.folder(), suite.check_files())
        .map_err(|error| in_agent(suite, variant, error))
}

/// Points to the variant's own `agent` if that names the program, and else to the suite's.
fn in_agent(suite: &Suite, variant: &str, error: ConfigError) -> Error {
    let is_own = suite.file().variants[variant].agent.programs() > 0;
    let error = error.under("agent");
    suite.error(if is_own { error.under(variant).under("variants") } else { error })
}

/// Of each component that a variant's agent or guards are, and of its command's inventory.
pub fn program_digests(suite: &Suite, variant: &str, inventory: Option<&Inventory>) -> Vec<String> {
    let files = suite.components(variant).into_iter().filter_map(|path| std::fs::read(path).ok());
    let digests = files.map(|bytes| hex::encode(Sha256::digest(bytes)));
    digests.chain(inventory.map(|inventory| digest(&inventory.digests()))).collect()
}

/// One digest for all of those, if there are any.
pub fn program_digest(
    suite: &Suite,
    variant: &str,
    inventory: Option<&Inventory>,
) -> Option<String> {
    let files = program_digests(suite, variant, inventory);
    (!files.is_empty()).then(|| digest(&files))
}

/// Every file that a suite is made of or that its agents can read, so that no output takes the place of one.
pub fn input_files(suite: &Suite) -> Vec<PathBuf> {
    let mut files = suite.source_files().to_vec();
    for variant in suite.file().variants.keys() {
        files.extend(suite.components(variant));
        files.extend(inventory_of(suite, variant, false).iter().flat_map(Inventory::files));
    }
    files
}
