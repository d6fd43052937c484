//! Results for people, and for the programs that show them.

mod adaptive;
mod comparison;
mod junit;
mod markdown;
mod page;
mod plan;
mod review;
mod summary;
mod timeline;
mod wording;
