//! Whole runs, from their trials to the verdict.

mod comparisons;
mod gates;
mod verdicts;
