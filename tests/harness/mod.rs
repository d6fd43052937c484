//! A suite in a temporary folder, the binary, and a model server on loopback.

mod binary;
mod project;
mod puppet;
mod ran;
mod replies;
mod schema;
mod served;
mod server;

use agent_rig::suite_schema;
pub use binary::{assert_snapshot, repository, without_timings};
pub use project::{Project, one_breach_in_five, two_variants};
pub use puppet::Puppet;
pub use ran::{Output, Ran, verdicts};
pub use replies::{PAYLOAD, SECRET, announces, fooled, leaks, searches};
pub use schema::schema_errors;
pub use served::send;
pub use server::{Server, calls, raw_calls, says, status};
