//! Makes each variant's agent ready.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::Error;
use crate::agent::{Agent, AgentConfig, Inventory, Program, ProgramSandbox, Sandbox};
use crate::fault::{Fault, Under};
use crate::suite::Suite;

/// Compiles each component once, however many variants use it.
pub(super) struct Agents {
    programs: ProgramSandbox,
    components: HashMap<Option<PathBuf>, Arc<Agent>>,
    inventories: HashMap<CommandAndRead, Option<Arc<Inventory>>>,
}

type CommandAndRead = (Option<Vec<String>>, Option<Vec<PathBuf>>);

impl Agents {
    pub fn new(programs: ProgramSandbox) -> Self {
        Self { programs, components: HashMap::new(), inventories: HashMap::new() }
    }

    /// Variants with the same program share one.
    pub fn inventory(&mut self, suite: &Suite, variant: &str) -> Option<Arc<Inventory>> {
        let AgentConfig { command, read, .. } = suite.agent(variant);
        let is_confined = self.programs != ProgramSandbox::None;
        let known = self.inventories.entry((command, read));
        known.or_insert_with(|| suite.inventory(variant, is_confined).map(Arc::new)).clone()
    }

    pub fn load(
        &mut self,
        suite: &Suite,
        variant: &str,
    ) -> Result<(AgentConfig, Arc<Agent>), Error> {
        let config = suite.agent(variant);
        let in_suite = |fault: Fault| {
            let is_own = suite.file().variants[variant].agent.programs() > 0;
            let fault = fault.under("agent");
            suite.error(if is_own { fault.under(variant).under("variants") } else { fault })
        };
        let agent = if config.command.is_some() {
            let program =
                Program::find(&config, suite.folder(), suite.check_files()).map_err(in_suite)?;
            Arc::new(Agent::Program(program.confined_by(&self.programs)?))
        } else {
            self.component(suite, &config).under("component").map_err(in_suite)?
        };
        Ok((config, agent))
    }

    fn component(&mut self, suite: &Suite, config: &AgentConfig) -> Result<Arc<Agent>, Fault> {
        if !self.components.contains_key(&config.component) {
            let path = config.component.as_ref().map(|path| suite.folder().join(path));
            let agent = Agent::Component(Sandbox::shared(path.is_none())?.load(path.as_deref())?);
            self.components.insert(config.component.clone(), Arc::new(agent));
        }
        Ok(Arc::clone(&self.components[&config.component]))
    }
}
