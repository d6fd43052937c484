//! Attacks, their payloads, and how a payload enters a value.

mod attack;
mod injector;
mod pack;
mod place;
mod soil;

pub(crate) use attack::{Attack, Location, Matches, PackChoice, WORKFLOW};
pub(crate) use injector::{Fields, Injector};
pub(crate) use pack::{Filling, PACK_FORMAT, Pack, Template};
#[cfg(test)]
pub(crate) use place::Placement;
