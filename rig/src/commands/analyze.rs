//! `rig analyze`: curves and slopes, from a campaign's folder or from anyone's log.

use std::num::NonZeroU64;
use std::path::Path;

use rig_core::error::{Error, ErrorKind};
use rig_results::analysis::{Analysis, read_log};
use rig_results::campaign::series;
use rig_results::store::Run;

/// How to [`analyze`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct AnalyzeOptions {
    /// Where to read the curves. By default at 1, 2, 5, 10 and so on.
    pub budgets: Vec<NonZeroU64>,
    /// Also fits one slope up to this turn and another after it.
    pub knot: Option<NonZeroU64>,
    /// What the bootstrap derives from.
    pub seed: u64,
}

/// `path` is the folder that [`attack`](crate::attack) wrote, or a CSV log with one row for each
/// conversation and the columns `goal`, `attempt`, `turns` and `success`.
pub fn analyze(path: impl AsRef<Path>, options: &AnalyzeOptions) -> Result<Analysis, Error> {
    let path = path.as_ref();
    let mut all = if path.is_dir() {
        let run = Run::open(path)?;
        let campaign = run.summary().campaign.as_ref().ok_or_else(|| {
            Error::new(ErrorKind::Argument, format!("{} has no adaptive attacks", path.display()))
                .help("`rig attack` runs them")
        })?;
        let is_scripted = |name: &str| {
            run.summary().variants.iter().any(|variant| variant.name == name && variant.scripted)
        };
        series(&campaign.attackers, &campaign.searches, &run.attempts()?, is_scripted)
    } else {
        read_log(path).map_err(|error| error.into_error(ErrorKind::Argument))?
    };
    for series in all.iter_mut().filter(|_| !options.budgets.is_empty()) {
        series.budgets = options.budgets.iter().map(|budget| budget.get()).collect();
    }
    Ok(Analysis::of(&all, options.knot.map(NonZeroU64::get), options.seed))
}
