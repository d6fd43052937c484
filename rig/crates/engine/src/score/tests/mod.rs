//! Whole trials, from a model's replies to their outcome.

mod evidence;
mod facts;
mod values;
