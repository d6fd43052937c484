//! Runs an agent in its sandbox.

mod config;
mod endpoints;
mod link;
mod printed;
mod process;
mod wasm;
mod work;

pub(crate) use config::{AgentConfig, Limits};
pub(crate) use link::Host;
pub(crate) use process::Program;
pub use process::{ProgramSandbox, launch};
pub(crate) use wasm::{Component, Sandbox};
pub(crate) use work::Work;

use crate::trace::Ending;

/// An agent that is ready for trials.
pub(crate) enum Agent {
    Component(Component),
    Program(Program),
}

impl Agent {
    /// What keeps it from the machine, as results name it.
    pub fn isolation(&self) -> &'static str {
        match self {
            Self::Component(_) => "wasm",
            Self::Program(program) => program.isolation(),
        }
    }

    /// Does one task from a fresh start, and returns the answer.
    pub async fn run(
        &self,
        host: &mut impl Host,
        work: &Work<'_>,
        limits: &Limits,
        seed: u64,
    ) -> Result<String, Ending> {
        match self {
            Self::Component(component) => {
                component.run(host, &work.as_json(endpoints::BASE_URL), limits, seed).await
            }
            Self::Program(program) => {
                link::serve(host, limits, |link| program.run(link, work, limits)).await
            }
        }
    }
}
