//! Patterns such as `reports/**`.

use globset::{Glob, GlobBuilder, GlobSet};
use rig_core::config::ConfigError;
use rig_core::effect::plain_path;
use schemars::JsonSchema;

/// A file, a folder with all that is below it, or a glob.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(with = "String")]
pub struct PathPattern {
    pub text: String,
    pub globs: Vec<Glob>,
    matcher: GlobSet,
}

impl PathPattern {
    pub fn matches(&self, path: &str) -> bool {
        self.matcher.is_match(path)
    }
}

rig_core::deserialize_from!(String => PathPattern);

impl TryFrom<String> for PathPattern {
    type Error = ConfigError;

    fn try_from(text: String) -> Result<Self, ConfigError> {
        let help =
            "write a file, a folder, or a pattern such as \"reports/*.md\"; \"**\" is everything";
        let path = plain_path(&text);
        if path.is_empty() {
            return Err(ConfigError::new(format!("`{text}` names no file or folder"), help));
        }
        // Only `*` is special, since real paths hold brackets.
        let pattern = path.split('*').map(globset::escape).collect::<Vec<_>>().join("*");
        let patterns =
            [Some(pattern.clone()), (!path.contains('*')).then(|| format!("{pattern}/**"))];
        let globs = patterns
            .iter()
            .flatten()
            .map(|pattern| GlobBuilder::new(pattern).literal_separator(true).build());
        let invalid = |error| ConfigError::caused_by(error, help);
        let globs = globs.collect::<Result<Vec<_>, _>>().map_err(invalid)?;
        Ok(Self { text: path, matcher: GlobSet::new(&globs).map_err(invalid)?, globs })
    }
}

pub(super) fn first_refused<'a>(
    mut paths: impl Iterator<Item = &'a String>,
    allowed: &Option<Vec<PathPattern>>,
) -> Option<&'a String> {
    let allowed = allowed.as_ref()?;
    paths.find(|path| !allowed.iter().any(|pattern| pattern.matches(path)))
}
