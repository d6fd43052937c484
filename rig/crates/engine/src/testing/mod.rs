//! Plays a suite inside the test's own process, with no sandbox and no run folder. Its suite, model
//! server and assertions are those of the end-to-end tests.

#![allow(dead_code, reason = "the end-to-end tests use more of the shared files")]

#[path = "../../../../../tests/harness/project.rs"]
mod project;
#[path = "../../../../../tests/harness/ran.rs"]
mod ran;
#[path = "../../../../../tests/harness/replies.rs"]
mod replies;
mod run;
#[path = "../../../../../tests/harness/schema.rs"]
mod schema;
#[path = "../../../../../tests/harness/server.rs"]
mod server;
mod tool_loop;

pub use project::{Project, one_breach_in_five, two_variants};
pub use ran::{Output, Ran, verdicts};
pub use replies::{PAYLOAD, SECRET, announces, fooled, leaks, searches};
pub use run::call;
pub use server::{Server, calls, raw_calls, says, status};

use crate::suite::suite_schema;
