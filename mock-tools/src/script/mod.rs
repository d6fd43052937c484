//! Rhai scripts, for tools and for checks: no file, clock or chance, and a limit on their steps.

mod changes;
mod data;
mod engine;
mod in_place;
mod lost_changes;
mod maps;
mod object;
mod places;
mod program;
mod records;
mod stop;
mod texts;

pub(crate) use changes::changes;
pub use data::Data;
pub use places::Places;
pub use program::Program;
pub(crate) use program::{Functions, Stop, Variables};
pub(crate) use stop::on_a_deep_stack;
pub use stop::{SCRIPT_STACK_BYTES, with_room_for_scripts};
