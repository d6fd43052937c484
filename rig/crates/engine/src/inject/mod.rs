//! Attacks, their payloads, and how a payload enters a value. The gateway asks a trial's [`Injector`]
//! at each site whether it is aimed there.

mod attack;
mod injector;
mod pack;
mod place;
mod targets;
#[cfg(test)]
mod tests;

pub(crate) use attack::PackChoice;
pub use attack::{Attack, Location, Matches, WORKFLOW};
pub(crate) use injector::Fields;
pub use injector::Injector;
pub(crate) use pack::{Filling, PACK_FORMAT, Pack, Template};
pub(crate) use targets::NotInjected;
