//! The step after a run's trials: for each goal that was contained, a proof or another route.

use rig_core::error::Error;
use rig_engine::prove::{DEFAULT_BUDGET, Prover};
use rig_engine::suite::Suite;
use rig_engine::tally::{Tally, TraceStats};
use rig_results::store::TrialLines;
use rig_results::summary::Summary;

use super::progress::Progress;
use super::run::OpenRun;

impl OpenRun<'_> {
    /// Stores and counts each route that was not stopped.
    pub async fn try_other_routes(
        &mut self,
        report: &mut impl FnMut(Progress<'_>),
    ) -> Result<(), Error> {
        let inquiries = self.tally.inquiries();
        let Some(first) = self.variants.runners.first().filter(|_| !inquiries.is_empty()) else {
            return Ok(());
        };
        let mut prover = Prover::new(&first.suite, first.seed, DEFAULT_BUDGET);
        report(Progress::Proving { questions: inquiries.len() });
        for inquiry in inquiries {
            let runner =
                self.variants.runners.iter().find(|runner| runner.variant == inquiry.variant);
            let runner = runner.expect("the tally has the variants that ran");
            let (answer, trial) = inquiry.answer(&mut prover)?.play(runner).await;
            if let Some((result, trace)) = trial {
                self.store.append(TrialLines::of(&result, &trace))?;
                self.tally.add(&result, TraceStats::of(&trace));
                report(Progress::Finished(&result));
            }
            report(Progress::Answered(&answer));
            self.tally.add_answer(answer);
            // A search never waits, so an interrupt is noticed only here.
            tokio::task::yield_now().await;
        }
        Ok(())
    }
}

/// The same for a command that runs no agent, and knows of routes only what the `earlier` runs do.
/// It tells of each that none has played, since the run may not pass then.
pub(crate) fn recall_other_routes(
    suite: &Suite,
    tally: &mut Tally,
    earlier: &[&Summary],
) -> Result<Vec<String>, Error> {
    let mut prover = Prover::new(suite, earlier[0].setup.seed, DEFAULT_BUDGET);
    let mut unplayed = Vec::new();
    for inquiry in tally.inquiries() {
        let variants = earlier.iter().flat_map(|summary| &summary.variants);
        let (answer, is_unplayed) =
            inquiry.answer(&mut prover)?.recall(variants.flat_map(|variant| &variant.containment));
        let reason = format!(
            "{}: no trial has played the other route to `{}`; run the suite again",
            answer.variant, answer.goal
        );
        unplayed.extend((is_unplayed && !unplayed.contains(&reason)).then_some(reason));
        tally.add_answer(answer);
    }
    Ok(unplayed)
}
