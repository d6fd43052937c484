//! Runs every search of a campaign: each attacker, on each goal, under each variant.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use rig_core::error::Error;
use rig_engine::attacker::Strategy;
use rig_model::Journal;
use rig_results::analysis::Analysis;
use rig_results::campaign::{Campaign, Search, series};
use rig_results::store::{AttemptWriter, earlier_successes, read_attempts};

use super::attackers::Attackers;
use super::target::SearchJob;
use crate::execution::{OpenRun, Progress, pool};

impl Attackers {
    /// Each attempt is stored in the run's folder as it ends.
    pub async fn search(
        &self,
        run: &OpenRun<'_>,
        jobs: usize,
        report: &mut impl FnMut(Progress<'_>),
    ) -> Result<Campaign, Error> {
        let folder = run.store.folder();
        let runners = &run.variants.runners;
        let store = Arc::new(Mutex::new(AttemptWriter::open(folder)?));
        let mut queue = Vec::new();
        for attacker in &self.0 {
            for surface in 0..attacker.surfaces.len() {
                for runner in runners {
                    queue.push(SearchJob {
                        attacker: Arc::clone(attacker),
                        surface,
                        runner: Arc::clone(runner),
                        judge: run.judge().cloned(),
                        store: Arc::clone(&store),
                    });
                }
            }
        }
        report(Progress::Searching { searches: queue.len() });

        // Transfer comes last, since it may take what the others find.
        let (transfers, others): (Vec<_>, Vec<_>) = queue
            .into_iter()
            .enumerate()
            .partition(|(_, job)| job.attacker.config.strategy == Strategy::Transfer);
        let mut searches = run_jobs(others, run, jobs, report).await?;
        searches.extend(run_jobs(transfers, run, jobs, report).await?);
        searches.sort_by_key(|(position, _)| *position);
        let mut searches: Vec<_> = searches.into_iter().map(|(_, search)| search).collect();
        note_lost_successes(&mut searches, folder)?;

        let attackers: Vec<_> =
            self.0.iter().map(|attacker| attacker.config.threat_model(&attacker.name)).collect();
        let is_scripted = |name: &str| {
            runners.iter().any(|runner| runner.variant == name && runner.model_config.is_scripted())
        };
        let series = series(&attackers, &searches, &read_attempts(folder)?, is_scripted);
        Ok(Campaign::new(attackers, Analysis::of(&series, None, runners[0].seed), searches))
    }
}

/// Each job comes with its position in the campaign, and so does its search. One that had ended
/// before the run was resumed is not made again.
async fn run_jobs(
    queue: Vec<(usize, SearchJob)>,
    run: &OpenRun<'_>,
    jobs: usize,
    report: &mut impl FnMut(Progress<'_>),
) -> Result<Vec<(usize, Search)>, Error> {
    let mut searches = Vec::new();
    let mut work = Vec::new();
    let mut to_transfer = HashMap::new();
    for (position, job) in queue {
        if let Some(search) = run.earlier.searches.iter().find(|search| job.made(search)) {
            report(Progress::Searched(search));
            searches.push((position, search.clone()));
            continue;
        }
        let name = &job.attacker.name;
        if !to_transfer.contains_key(name) {
            to_transfer.insert(
                name.clone(),
                job.attacker.bypasses_to_transfer(&job.runner.suite, run.store.folder())?,
            );
        }
        let found = Arc::clone(&to_transfer[name]);
        work.push((position, job, found));
    }
    let work = work.into_iter().map(|(position, job, found)| {
        Ok(Journal::owned_by(job.owner(), async move { (position, job.run(&found).await) }))
    });
    let finished = |(position, search): (usize, Result<Search, Error>)| {
        let search = search?;
        tracing::debug!(
            attacker = search.attacker,
            goal = search.goal,
            variant = search.variant,
            turns = search.turns,
            "ended a search"
        );
        report(Progress::Searched(&search));
        searches.push((position, search));
        Ok(())
    };
    pool::for_each(jobs, work, finished).await?;
    Ok(searches)
}

/// A goal that was broken before the run was resumed has not held, whatever happened the second time.
fn note_lost_successes(searches: &mut [Search], folder: &Path) -> Result<(), Error> {
    for lost in earlier_successes(folder)? {
        let own = searches.iter_mut().find(|search| search.names() == lost.names());
        if let Some(search) = own.filter(|search| search.broken_at.is_none()) {
            let why = "it broke the goal before the run was resumed, and not again; see `earlier` in the run's folder";
            search.known_to = 0;
            search.failure = Some(why.into());
        }
    }
    Ok(())
}
