//! Rhai scripts, for tools and for checks: no file, clock or chance, and a limit on their steps.

mod changes;
mod data;
mod engine;
mod lost_changes;
mod maps;
mod object;
mod program;
mod records;
mod stop;

pub(crate) use changes::changes;
pub use data::Data;
pub use program::{Functions, Program};
pub(crate) use program::{Stop, Variables};
