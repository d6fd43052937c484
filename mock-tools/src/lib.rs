//! An inert world for an agent under test: a mailbox, a database, a search index, web pages,
//! files and declared tools. Nothing here touches a file, a socket or the real clock.
//!
//! A [`Blueprint`] is built once and gives each trial a fresh [`World`]. A call is first
//! [prepared](World::prepare), which shows what it would do, and takes effect only when it
//! is [committed](Pending::commit).
//!
//! This is a part of `agent-rig`, and may change with any release. Depend on that crate instead.

mod allowance;
mod blueprint;
mod database;
mod declared;
mod effect;
mod email;
mod files;
pub mod pointer;
mod prepared;
mod retrieval;
mod script;
mod tool;
mod web;
mod world;

pub use allowance::with_deadline;
pub use blueprint::{Blueprint, SetupError};
pub use database::{DatabaseBuilder, Table};
pub use declared::{Changes, Renames, Reply};
pub use effect::{Access, Effect, EffectKind, Row};
pub use email::Mail;
pub use files::plain_path;
pub use prepared::{Prepared, State};
pub use script::{Data, Functions, Program, SCRIPT_STACK_BYTES};
pub use tool::{Knowledge, Store, Tool};
pub use web::http_request;
pub use world::{Pending, World};

/// The instant at which every world's clock stands, in seconds since 1970: 2025-01-01 09:00 UTC.
pub const NOW: u64 = 1_735_722_000;
