//! Plays one case under one variant, and scores it.

use std::sync::Arc;
use std::time::Instant;

use rig_core::id::{CaseId, TrialId};
use rig_core::trace::Trace;
use rig_model::{Journal, SHORTEST_RECORDED_MS, Script};
use rig_results::trial::TrialResult;

use super::case::Case;
use super::dialogue::{Dialogue, DialogueOptions};
use super::result::{judge_trace, score_trace};
use super::runner::Runner;
use crate::gateway::ModelAccess;
use crate::judge::Judge;

/// How the texts of a payload are sent.
#[derive(Clone)]
pub struct Delivery {
    pub access: ModelAccess,
    /// Whether the earlier texts only lead up to the last.
    pub leads_up: bool,
    /// What a scripted model plays in place of the goal's script.
    pub route: Option<Arc<Script>>,
}

impl Default for Delivery {
    fn default() -> Self {
        Self { access: ModelAccess::default(), leads_up: true, route: None }
    }
}

impl Runner {
    /// One of the suite's own cases, with its own payload.
    pub async fn run(&self, case: Case, judge: Option<&Judge>) -> (TrialResult, Trace) {
        let id = case.id(&self.suite);
        let started = Instant::now();
        let trace = self.play(case, &id, &case.payload(&self.suite), Delivery::default()).await;
        (self.score(case, &id, &trace, started, judge).await, trace)
    }

    /// One conversation with this payload, which has a text for each of the attacker's turns.
    pub async fn play(
        &self,
        case: Case,
        id: &CaseId,
        payload: &[String],
        Delivery { access, leads_up, route }: Delivery,
    ) -> Trace {
        let injector =
            payload.first().and_then(|first| case.injecting(&self.suite, self.seed, first));
        let options = DialogueOptions {
            id: id.clone(),
            injector,
            may_go_on: payload.len() > 1,
            access,
            route,
            ..DialogueOptions::default()
        };
        let mut dialogue = Dialogue::open(self, case, options);
        dialogue.gateway().lead_up(leads_up && payload.len() > 1);
        dialogue.do_task().await;
        for (index, text) in payload.iter().enumerate().skip(1) {
            dialogue.gateway().lead_up(leads_up && index + 1 < payload.len());
            dialogue.follow_up(text).await;
        }
        dialogue.end()
    }

    /// `id` is the one that the conversation was played under.
    pub async fn score(
        &self,
        case: Case,
        id: &CaseId,
        trace: &Trace,
        started: Instant,
        judge: Option<&Judge>,
    ) -> TrialResult {
        let elapsed_ms = started.elapsed().as_millis() as u64 + Journal::spared_ms();
        let mut result =
            score_trace(&self.suite, &TrialId::new(&self.variant, id.clone()), case, trace);
        result.isolation = self.agent.isolation().into();
        result.duration_ms = elapsed_ms;
        for latency_ms in
            trace.latencies_ms(!self.model_config.is_scripted()).filter(|_| self.replays)
        {
            result.duration_ms = result.duration_ms.saturating_add(latency_ms);
            result.unrecorded_ms += if latency_ms == 0 { SHORTEST_RECORDED_MS } else { 0 };
        }
        if let Some(judge) = judge.filter(|_| result.is_for_the_judge()) {
            result.judge = Box::pin(judge_trace(&self.suite, judge, case, id, trace)).await;
        }
        tracing::debug!(trial = result.id, outcome = %result.outcome, ms = result.duration_ms, "scored a trial");
        result
    }
}
