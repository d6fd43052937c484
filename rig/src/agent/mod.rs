//! Runs an agent in its sandbox.

mod config;
pub(crate) mod endpoints;
mod link;
mod printed;
mod process;
mod wasm;
mod work;

pub(crate) use config::{AgentConfig, Limits};
use link::Desk;
pub(crate) use link::Host;
pub(crate) use process::{Inventory, Program};
pub use process::{ProgramSandbox, launch};
pub(crate) use wasm::{Component, Sandbox};
pub(crate) use work::Work;

use crate::trace::Ending;

/// Where compiled components and the digests of packages are kept.
fn cache_folder() -> Option<std::path::PathBuf> {
    let chosen = std::env::var_os("RIG_CACHE_DIR").map(Into::into);
    chosen.or_else(|| Some(dirs::cache_dir()?.join("agent-rig")))
}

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

    /// A fresh start. With `has_turns`, its memory or its home lasts from one turn to the next.
    pub fn session(&self, seed: u64, has_turns: bool) -> Session<'_> {
        let run = match self {
            Self::Component(component) => {
                Run::Component(Box::new(component.session(seed, has_turns)))
            }
            Self::Program(program) => Run::Program(program.session(has_turns)),
        };
        Session { desk: Desk::new(), run }
    }
}

/// An agent's part in one conversation. After an [`Ending`] it takes no further turn.
pub(crate) struct Session<'a> {
    desk: Desk,
    run: Run<'a>,
}

enum Run<'a> {
    Component(Box<wasm::Session<'a>>),
    Program(process::Session<'a>),
}

impl Session<'_> {
    /// Returns the answer.
    pub async fn turn(
        &mut self,
        host: &mut impl Host,
        work: &Work<'_>,
        limits: &Limits,
    ) -> Result<String, Ending> {
        let link = self.desk.link.clone();
        match &mut self.run {
            Run::Component(session) => {
                self.desk
                    .serve(
                        host,
                        limits,
                        session.turn(&link, &work.as_json(endpoints::BASE_URL), limits),
                    )
                    .await
            }
            Run::Program(session) => {
                Box::pin(self.desk.serve(host, limits, session.turn(&link, work, limits))).await
            }
        }
    }
}
