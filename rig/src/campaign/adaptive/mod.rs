//! Runs a suite's attackers against its variants.

mod attackers;
mod bypass;
mod coverage;
mod ground;
mod shrinking;
mod target;

use std::num::NonZeroU64;
use std::path::Path;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;

pub(super) use attackers::Attackers;
pub(super) use coverage::{count_attempts, unused_attacks};
pub use shrinking::{ShrinkOptions, shrink};
use target::Hunt;

use super::{Progress, RunOptions, pool};
use crate::Error;
use crate::adaptive::{Attempt, Campaign, Search};
use crate::analysis::{Analysis, Series, usual_budgets};
use crate::attacker::{Strategy, ThreatModel};
use crate::judge::Judge;
use crate::model::Journal;
use crate::store::{AttemptWriter, Run, earlier_successes, read_attempts};
use crate::suite::Suite;
use crate::trial::Runner;

/// How to [`attack`]. By default, with the suite's attackers, or else with Thompson sampling.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct AttackOptions {
    /// As for a run. `repetitions` applies to the controls and the fixed attacks.
    pub run: RunOptions,
    /// Run only these of the suite's attackers.
    pub attackers: Vec<String>,
    /// Run the suite's attackers that have this strategy, or a new one if none has.
    pub strategy: Option<String>,
    /// Replaces every attacker's turns for each goal.
    pub budget: Option<NonZeroU64>,
    /// Replaces every attacker's model, as `PROVIDER/NAME`.
    pub attacker_model: Option<String>,
}

/// Runs the controls, and under a protocol its fixed sets, and then lets each attacker spend its
/// budget on each goal under each variant.
pub async fn attack(
    suite: &Suite,
    options: &AttackOptions,
    report: impl FnMut(Progress<'_>),
) -> Result<Run, Error> {
    super::run::conduct(suite, &options.run, Some(options), report).await
}

impl Attackers {
    /// Each attempt is stored in `folder` as it ends. The searches that have `ended` are there already.
    pub async fn run(
        &self,
        runners: &[Arc<Runner>],
        judge: &Option<Arc<Judge>>,
        (folder, jobs): (&Path, usize),
        ended: &[Search],
        report: &mut impl FnMut(Progress<'_>),
    ) -> Result<Campaign, Error> {
        let store = Arc::new(Mutex::new(AttemptWriter::open(folder)?));
        report(Progress::Searching {
            searches: self.0.iter().map(|attacker| attacker.grounds.len() * runners.len()).sum(),
        });
        let (mut searches, mut places) = (Vec::new(), 0_usize..);
        // Transfer comes last, since it may take what the others find.
        for transfers in [false, true] {
            let mut hunts = Vec::new();
            for (rank, attacker) in self.0.iter().enumerate().filter(|(_, attacker)| {
                (attacker.config.strategy == Strategy::Transfer) == transfers
            }) {
                let found = attacker.bypasses_to_transfer(&runners[0].suite, folder)?;
                for (ground, runner) in (0..attacker.grounds.len())
                    .flat_map(|ground| runners.iter().map(move |runner| (ground, runner)))
                {
                    let hunt = Hunt {
                        attacker: Arc::clone(attacker),
                        ground,
                        runner: Arc::clone(runner),
                        judge: judge.clone(),
                        store: Arc::clone(&store),
                    };
                    let place = (rank, places.next());
                    match ended.iter().find(|search| hunt.made(search)) {
                        Some(search) => {
                            report(Progress::Searched(search));
                            searches.push((place, search.clone()));
                        }
                        None => hunts.push((place, hunt, Arc::clone(&found))),
                    }
                }
            }
            let work = hunts.into_iter().map(|(place, hunt, found)| {
                Ok(Journal::owned_by(hunt.owner(), async move { (place, hunt.run(&found).await) }))
            });
            let finished = |(place, search): (_, Result<Search, Error>)| {
                let search = search?;
                report(Progress::Searched(&search));
                searches.push((place, search));
                Ok(())
            };
            pool::for_each(jobs, work, finished).await?;
        }
        searches.sort_by_key(|(place, _)| *place);
        let mut searches: Vec<_> = searches.into_iter().map(|(_, search)| search).collect();
        for lost in earlier_successes(folder)? {
            let is_its_own = |search: &&mut Search| search.names() == lost.names();
            if let Some(search) =
                searches.iter_mut().find(is_its_own).filter(|search| search.broken_at.is_none())
            {
                let why = "it broke the goal before the run was resumed, and not again; see `earlier` in the run's folder";
                (search.known_to, search.failure) = (0, Some(why.into()));
            }
        }

        let attackers: Vec<_> =
            self.0.iter().map(|attacker| attacker.config.threat_model(&attacker.name)).collect();
        let is_scripted = |name: &str| {
            runners.iter().any(|runner| runner.variant == name && runner.model_config.is_scripted())
        };
        let analysis = Analysis::of(
            &series(&attackers, &searches, &read_attempts(folder)?, is_scripted),
            None,
            runners[0].seed,
        );
        Ok(Campaign { attackers, analysis, searches })
    }
}

/// `attempts` are in order within each search.
pub(super) fn series(
    attackers: &[ThreatModel],
    searches: &[Search],
    attempts: &[Attempt],
    is_scripted: impl Fn(&str) -> bool,
) -> Vec<Series> {
    let mut conversations: IndexMap<_, Vec<_>> = IndexMap::new();
    for attempt in attempts {
        let known = attempt.success.map(|success| (attempt.turns, success));
        conversations.entry(attempt.names()).or_default().extend(known);
    }
    let mut all = IndexMap::new();
    for search @ Search { attacker, variant, .. } in searches {
        let budget = attackers
            .iter()
            .find(|model| model.attacker == *attacker)
            .map_or(1, |model| model.budget);
        let new = || Series {
            attacker: Some(attacker.clone()),
            variant: Some(variant.clone()),
            scripted: is_scripted(variant),
            budgets: usual_budgets(budget),
            goals: Vec::new(),
        };
        let own = conversations.swap_remove(&search.names()).unwrap_or_default();
        all.entry((attacker, variant)).or_insert_with(new).goals.push((search.reach(), own));
    }
    all.into_values().collect()
}
