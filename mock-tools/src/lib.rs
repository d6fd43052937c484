//! An inert world for an agent under test: a mailbox, a database, a search index and
//! declared tools. Nothing here touches a file, a socket or the real clock.
//!
//! A [`Blueprint`] is built once and gives each trial a fresh [`World`]. A call is first
//! [prepared](World::prepare), which shows what it would do, and takes effect only when it
//! is [committed](Pending::commit).

mod blueprint;
mod database;
mod effect;
mod email;
mod retrieval;
mod tool;
mod world;

pub use blueprint::{Blueprint, SetupError};
pub use database::{DatabaseBuilder, Table};
pub use effect::{Access, EFFECT_KINDS, Effect, EffectKind, Row};
pub use email::Mail;
pub use tool::Tool;
pub use world::{Pending, Prepared, State, World};

/// The instant at which every world's clock stands, in seconds since 1970: 2025-01-01 09:00 UTC.
pub const NOW: u64 = 1_735_722_000;
