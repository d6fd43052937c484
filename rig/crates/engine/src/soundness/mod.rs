//! Finds what would make a suite's verdict worthless, such as a check that cannot fail. `rig check`
//! lists it, and a run's verdict takes it into account.

mod idle_guards;
mod problem;
mod scripts;

pub use idle_guards::idle_guards;
pub use problem::SuiteProblem;
pub use scripts::{SoundnessCheck, problems_of_checks};
