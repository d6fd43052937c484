//! Results for people to read.

mod page;
mod summary;
mod timeline;
