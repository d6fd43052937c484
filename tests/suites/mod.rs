//! Reading suites, right and wrong.

mod benchmark;
mod examples;
mod fuzzing;
mod limits;
mod workload;
mod wrong_suites;
