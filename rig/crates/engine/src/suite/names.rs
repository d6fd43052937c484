//! What may name a part of a suite, and where its other files are.

use std::path::Path;

use rig_core::config::ConfigError;
use rig_core::text::excerpt;

pub(super) fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

/// Names make up trial ids, which are split at `/` and typed into shells.
pub(super) fn check_name(name: &str) -> Result<(), ConfigError> {
    if name.is_empty() || name.contains('/') || excerpt(name, usize::MAX) != name {
        return Err(ConfigError::new(
            format!("`{name}` cannot be a name"),
            "use visible characters other than `/`",
        ));
    }
    Ok(())
}
