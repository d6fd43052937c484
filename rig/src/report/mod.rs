//! Results for people, and for the programs that show them.

mod adaptive;
mod comparison;
mod imported;
mod junit;
mod markdown;
mod page;
mod plan;
mod review;
mod scan;
mod summary;
mod timeline;
mod wording;
