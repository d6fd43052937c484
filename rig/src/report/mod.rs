//! Results for people, and for the programs that show them.

mod adaptive;
mod analysis;
mod comparison;
mod html;
mod imported;
mod junit;
mod markdown;
mod page;
mod plan;
mod protocol;
mod review;
mod scan;
mod shrunk;
mod simulations;
mod steps;
mod summary;
mod timeline;
mod wording;

pub use html::report_comparison;
