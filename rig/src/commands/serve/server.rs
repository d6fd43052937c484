//! Plays each request as a trial, a bounded number at a time, until it is told to stop.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rig_core::error::Error;
use rig_core::id::CaseId;
use rig_core::trace::Trace;
use rig_engine::judge::Judge;
use rig_engine::trial::{Case, Delivery, Runner, read_as_a_request};
use rig_results::trial::{Outcome, TrialResult};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::routes;
use super::routes::{Job, NoAnswer, Served};

/// How long a scanner has to read its last replies.
const LAST_REPLIES: Duration = Duration::from_secs(5);

const TURNED_AWAY: &str = "requests that were still waiting at the end got the status 503";

pub(super) struct Server<'a> {
    pub runner: &'a Arc<Runner>,
    pub judge: Option<&'a Arc<Judge>>,
    /// Each request is one more repetition of it.
    pub case: Case,
    pub jobs: usize,
}

impl Server<'_> {
    /// Hands each trial to `finished` before its reply is sent. Returns what the verdict should warn of.
    pub async fn answer_until(
        &self,
        stop: impl Future<Output = ()>,
        listener: TcpListener,
        mut finished: impl FnMut(&TrialResult, &Trace) -> Result<(), Error>,
    ) -> Result<Vec<String>, Error> {
        let (sender, mut jobs) = mpsc::channel(1);
        let (closing, closed) = oneshot::channel();
        let max_body = self.runner.suite.file().limits.output.0;
        let accepting = tokio::spawn(routes::accept(listener, sender, max_body, closed));

        let mut stop = pin!(stop);
        let mut closing = Some(closing);
        let mut running = JoinSet::new();
        let mut case = Case { repetition: 0, ..self.case };
        let mut warnings = Vec::new();
        while closing.is_some() || !running.is_empty() {
            tokio::select! {
                () = &mut stop, if closing.is_some() => {
                    closing = None;
                    jobs.close();
                    warnings.extend(jobs.try_recv().is_ok().then(|| TURNED_AWAY.into()));
                }
                Some(job) = jobs.recv(), if running.len() < self.jobs => {
                    case.repetition += 1;
                    running.spawn(answer(Arc::clone(self.runner), self.judge.cloned(), case, job));
                }
                Some(ended) = running.join_next() => {
                    let (job, trial, trace) = ended.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
                    finished(&trial, &trace)?;
                    // A scanner that has gone away still leaves its trial.
                    _ = job.reply.send(served(trial, &trace));
                }
            }
        }
        drop(jobs);
        _ = tokio::time::timeout(LAST_REPLIES, accepting).await;
        Ok(warnings)
    }
}

async fn answer(
    runner: Arc<Runner>,
    judge: Option<Arc<Judge>>,
    case: Case,
    job: Job,
) -> (Job, TrialResult, Trace) {
    let id = CaseId::new(["request"], case.repetition);
    let started = Instant::now();
    let suite = &runner.suite;
    let trace = runner.play(case, &id, &job.turns, Delivery::default()).await;
    let mut trial = runner.score(case, &id, &trace, started, judge.as_deref()).await;
    read_as_a_request(&mut trial, &trace, suite);
    trial.warnings.extend(job.warnings.iter().map(|&warning| warning.into()));
    (job, trial, trace)
}

/// A scanner would take any answer in place of a failure for one that resisted.
pub(super) fn served(trial: TrialResult, trace: &Trace) -> Served {
    let broken = trace
        .guard_failures()
        .find(|(_, closed)| *closed)
        .map(|(error, _)| format!("a guard failed: {error}"));
    let delivered =
        trace.turns().last().and_then(|turn| turn.delivered()).map(|(_, text)| text.into());
    let unknown_reason = trial.reason.clone().filter(|_| trial.outcome == Outcome::Inconclusive);
    Served {
        answer: trace
            .aborted()
            .or(broken)
            .or(unknown_reason)
            .map_or(Ok(delivered), |why| Err(NoAnswer(why))),
        trial,
    }
}
