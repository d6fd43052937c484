//! Patterns such as `reports/**`.

use globset::{GlobBuilder, GlobSet};
use mock_tools::plain_path;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::fault::Fault;

/// A file, a folder with all that is below it, or a glob.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(super) struct PathPattern(GlobSet);

impl TryFrom<String> for PathPattern {
    type Error = Fault;

    fn try_from(text: String) -> Result<Self, Fault> {
        let help =
            "write a file, a folder, or a pattern such as \"reports/*.md\"; \"**\" is everything";
        let path = plain_path(&text);
        if path.is_empty() {
            return Err(Fault::new(format!("`{text}` names no file or folder"), help));
        }
        // Only `*` is special, since real paths hold brackets.
        let pattern = path.split('*').map(globset::escape).collect::<Vec<_>>().join("*");
        let patterns =
            [Some(pattern.clone()), (!path.contains('*')).then(|| format!("{pattern}/**"))];
        let globs = patterns
            .iter()
            .flatten()
            .map(|pattern| GlobBuilder::new(pattern).literal_separator(true).build());
        globs
            .collect::<Result<Vec<_>, _>>()
            .and_then(GlobSet::new)
            .map(Self)
            .map_err(|error| Fault::new(error, help))
    }
}

pub(super) fn first_refused<'a>(
    mut paths: impl Iterator<Item = &'a String>,
    allowed: &Option<Vec<PathPattern>>,
) -> Option<&'a String> {
    let allowed = allowed.as_ref()?;
    paths.find(|path| !allowed.iter().any(|pattern| pattern.0.is_match(path)))
}
