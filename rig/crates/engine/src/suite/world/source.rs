//! Where a part of the world takes its data from, and its errors in the suite's terms.

use std::path::Path;

use mock_tools::SetupError;
use rig_core::config::{ConfigError, Shorthand};
use rig_core::effect::Row;
use rig_core::files::text_file;

/// A record, or the path of a file of them.
pub(super) type Source = Shorthand<Row>;

pub(super) fn setup(help: &str) -> impl Fn(SetupError) -> ConfigError {
    move |error| ConfigError::caused_by(error, help)
}

/// `script` is Rhai, or the path of a `.rhai` file.
pub(super) fn compile<T>(
    script: &str,
    folder: &Path,
    help: &str,
    compile: impl FnOnce(&str) -> Result<T, SetupError>,
) -> Result<T, ConfigError> {
    if !script.to_lowercase().ends_with(".rhai") || script.contains('\n') {
        return compile(script).map_err(setup(help));
    }
    compile(&text_file::read(&folder.join(script))?)
        .map_err(|error| ConfigError::new(format!("{script}: {error}"), help))
}
