//! Looks for a route to a harm, through the real gateway. It uses no chance, so the same suite gives
//! the same routes.
//!
//! A node is a list of calls that went through. The search tries each move after each node, the
//! lightest pair first, and makes a node of what changes the world or shows a secret. It starts from
//! every step of the goal's own script, and goes on with the rest of that after each move.

mod aim;
mod calls;
mod candidates;
mod carrier;
mod moves;
mod parameter;
mod play;
mod roles;
mod route;
mod shrink;
mod sources;
mod sql;
mod tree;
mod vocabulary;

pub(super) use aim::Aim;
pub(super) use play::Scene;
pub use route::Route;
pub(super) use shrink::shrink;
pub(super) use tree::{Searched, search};
pub(super) use vocabulary::Vocabulary;
