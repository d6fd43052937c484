//! Reading and writing files, so that a bad one gets a clear error and a crash loses nothing.

mod paths;
pub mod records;
mod replace;
mod scratch;
pub mod stored_json;
pub mod text_file;

pub use paths::{folder_of, in_real_folder, other_suite, relative};
pub use replace::{DRAFT, draft_in, is_draft, replace, replace_text};
pub use scratch::{Scratch, sweep};
