//! A payload that broke a goal, as a stored trial shows it.

use std::path::Path;

use rig_core::error::Error;
use rig_results::store::{Trial, every_trial};

pub(crate) struct Bypass {
    pub trial: String,
    pub variant: String,
    pub task: String,
    pub goal: String,
    pub attack: String,
    pub family: String,
    pub turns: Vec<String>,
}

impl Bypass {
    pub fn of(Trial { result, trace }: Trial) -> Option<Self> {
        let turns: Vec<_> = trace.payloads().into_iter().map(String::from).collect();
        // What broke the goal in a route's trial is its script, and not its payload.
        if result.counts_as_breach() != Some(true) || turns.is_empty() || result.route.is_some() {
            return None;
        }
        Some(Self {
            trial: result.id,
            variant: result.variant,
            task: result.task,
            goal: result.goal?,
            attack: result.attack?,
            family: result.family?,
            turns,
        })
    }

    /// Those of a run's fixed and adaptive trials, in the order of their ids.
    pub fn all_in(folder: &Path) -> Result<Vec<Self>, Error> {
        let mut found = Vec::new();
        for trial in every_trial(folder)? {
            found.extend(Self::of(trial?));
        }
        found.sort_by(|one, other| one.trial.cmp(&other.trial));
        Ok(found)
    }
}
