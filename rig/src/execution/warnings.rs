//! What a verdict must say about how its run was made.

use rig_core::text::counted;
use rig_engine::suite::Suite;

use super::options::RunOptions;

pub(crate) fn replaced_models(suite: &Suite, options: &RunOptions) -> Vec<String> {
    let variants = suite.file().variants.iter();
    let replaced = variants.filter(|(name, variant)| {
        options.chooses(name) && variant.model.is_some() && options.model.is_some()
    });
    replaced.map(|(name, _)| format!("{name}: its own model was replaced for this run")).collect()
}

pub(crate) fn retries(count: usize, place: &str) -> Option<String> {
    (count > 0).then(|| {
        format!("{} ran again; see `earlier` in {place}", counted(count, "inconclusive trial"))
    })
}
