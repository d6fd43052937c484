//! Sets of JSON values: what a schema or a permission allows, and what a harm needs.
//!
//! A [`Condition`] stands for at least the values that it is made from, and may stand for more. So
//! "no value meets it" can be trusted, and an example of it still has to be tried.

mod automaton;
mod class;
mod condition;
mod language;
mod schema;
mod solve;
#[cfg(test)]
mod tests;
mod text_test;
mod words;

pub(super) use condition::{Claim, Condition, Kind, Test};
pub(super) use language::{any_of_texts, glob_regex};
pub(super) use schema::Place;
pub(super) use words::describe;
