//! Reading what users write: documents, their short forms, and errors that point into them.

mod document;
mod duration;
mod error;
mod shorthand;

pub use document::{Document, read_value};
pub use duration::HumanDuration;
pub use error::{ConfigError, Step, Under, each};
pub use shorthand::{Shorthand, or_short};
