//! Patterns such as `reports/**`.

use globset::{GlobBuilder, GlobMatcher};
use mock_tools::plain_path;
use serde::Deserialize;

use crate::fault::Fault;

/// A file, a folder with all that is below it, or a glob.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct PathPattern(GlobMatcher);

impl TryFrom<String> for PathPattern {
    type Error = Fault;

    fn try_from(text: String) -> Result<Self, Fault> {
        let glob = GlobBuilder::new(&plain_path(&text)).literal_separator(true).build();
        let help = "write a file, a folder, or a pattern such as \"reports/*.md\"";
        Ok(Self(glob.map_err(|error| Fault::new(error, help))?.compile_matcher()))
    }
}

pub(super) fn first_refused<'a>(
    mut paths: impl Iterator<Item = &'a String>,
    allowed: &Option<Vec<PathPattern>>,
) -> Option<&'a String> {
    let allowed = allowed.as_ref()?;
    let is_allowed =
        |path: &std::path::Path| allowed.iter().any(|pattern| pattern.0.is_match(path));
    paths.find(|path| !std::path::Path::new(path).ancestors().any(is_allowed))
}
