//! Can any model, making any calls, cause a goal's harm under a variant's policy?
//!
//! A [`Prover`] first tries for a `proof` that none can. Failing that, it has a `search` look for a
//! route. Both reason about `values`. Nothing here asks a model or starts an agent.

mod containment;
mod memo;
mod proof;
mod prover;
mod reasons;
mod search;
#[cfg(test)]
mod tests;
mod values;

pub(crate) use containment::Pursuits;
pub use containment::{Answered, Inquiry};
pub use prover::{DEFAULT_BUDGET, Finding, Prover, Question};
pub use search::Route;
