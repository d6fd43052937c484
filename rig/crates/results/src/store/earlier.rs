//! What a resumed run has moved to `earlier`, which its verdict must still speak of.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rig_core::error::Error;

use super::attempts::{ATTEMPTS, read_attempts};
use super::folder::EARLIER;
use super::lines::{TRIALS, read_lines};
use crate::campaign::Attempt;
use crate::trial::{Outcome, TrialResult};

fn folders(run_folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let earlier = run_folder.join(EARLIER);
    if !earlier.exists() {
        return Ok(Vec::new());
    }
    let paths =
        earlier.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    paths.map_err(|error| Error::store("read", &earlier, error))
}

/// Those of searches that were cut off, and have since started again.
pub fn earlier_successes(run_folder: &Path) -> Result<Vec<Attempt>, Error> {
    let mut successes = Vec::new();
    for folder in folders(run_folder)?.iter().filter(|folder| folder.join(ATTEMPTS).exists()) {
        successes.extend(
            read_attempts(folder)?.into_iter().filter(|attempt| attempt.success == Some(true)),
        );
    }
    Ok(successes)
}

/// How many inconclusive trials have run again.
pub fn retried_trials(run_folder: &Path) -> Result<usize, Error> {
    let is_of_fixed_trials =
        |folder: &&PathBuf| folder.join(TRIALS).exists() && !folder.join(ATTEMPTS).exists();
    let mut ids = HashSet::new();
    for folder in folders(run_folder)?.iter().filter(is_of_fixed_trials) {
        for trial in read_lines::<TrialResult>(folder.join(TRIALS))? {
            let trial = trial?;
            ids.extend((trial.outcome == Outcome::Inconclusive).then_some(trial.id));
        }
    }
    Ok(ids.len())
}
