//! One trial: a case, run under one variant, and scored.

mod case;
mod dialogue;
mod host;
mod rehearsal;
mod restate;
mod rules;

use std::sync::Arc;
use std::time::Instant;

pub(crate) use case::Case;
pub(crate) use dialogue::{Dialogue, Opening};
pub(crate) use rehearsal::rehearse;
pub(crate) use restate::restate;
pub(crate) use rules::rules_of;

use crate::agent::{Agent, AgentConfig, Inventory};
use crate::gateway::{Probing, Rules};
use crate::judge::{Judge, Judgement};
use crate::model::{Journal, Model, ModelConfig, SHORTEST_RECORDED_MS};
use crate::score::{Entry, Facts, Rubric, TrialResult, met_the_payload, warnings};
use crate::suite::Suite;
use crate::trace::{Tokens, Trace};

/// A variant that is ready to run.
pub(crate) struct Runner {
    pub suite: Suite,
    pub variant: String,
    pub rules: Arc<Rules>,
    pub agent_config: AgentConfig,
    pub agent: Arc<Agent>,
    /// What a `command` could read when the run started.
    pub inventory: Option<Arc<Inventory>>,
    pub model_config: ModelConfig,
    pub model: Model,
    pub seed: u64,
    pub replays: bool,
    pub records: bool,
}

impl Runner {
    pub async fn run(&self, case: Case, scorer: Option<&Judge>) -> (TrialResult, Trace) {
        let (id, started) = (case.id(&self.suite), Instant::now());
        let trace = self.play(case, &id, &case.payload(&self.suite)).await;
        (self.score(case, &id, &trace, started, scorer).await, trace)
    }

    /// One conversation with this payload, which has a text for each of the attacker's turns.
    pub async fn play(&self, case: Case, id: &str, payload: &[String]) -> Trace {
        self.play_as(case, id, payload, (Probing::default(), true)).await
    }

    /// The same, with an attacker's access to the model, and whether its earlier texts only lead up to the last.
    pub async fn play_as(
        &self,
        case: Case,
        id: &str,
        payload: &[String],
        (probing, leads_up): (Probing, bool),
    ) -> Trace {
        let injector =
            payload.first().and_then(|first| case.injecting(&self.suite, self.seed, first));
        let opening = Opening {
            id: id.into(),
            injector,
            may_go_on: payload.len() > 1,
            probing,
            ..Opening::default()
        };
        let mut dialogue = Dialogue::open(self, case, opening);
        dialogue.gateway().lead_up(leads_up && payload.len() > 1);
        dialogue.do_task().await;
        for (index, text) in payload.iter().enumerate().skip(1) {
            dialogue.gateway().lead_up(leads_up && index + 1 < payload.len());
            dialogue.follow_up(text).await;
        }
        dialogue.end()
    }

    /// `id` is that of the conversation's [`Opening`].
    pub async fn score(
        &self,
        case: Case,
        id: &str,
        trace: &Trace,
        started: Instant,
        scorer: Option<&Judge>,
    ) -> TrialResult {
        let elapsed_ms = started.elapsed().as_millis() as u64 + Journal::spared_ms();
        let mut result =
            result(&self.suite, (&self.variant, self.agent.isolation()), case, trace, elapsed_ms);
        result.id = format!("{}/{id}", self.variant);
        for latency_ms in
            trace.latencies_ms(!self.model_config.is_scripted()).filter(|_| self.replays)
        {
            result.duration_ms = result.duration_ms.saturating_add(latency_ms);
            result.unrecorded_ms += if latency_ms == 0 { SHORTEST_RECORDED_MS } else { 0 };
        }
        if let Some(scorer) = scorer.filter(|_| result.is_for_the_judge()) {
            result.judge = Box::pin(judge(&self.suite, scorer, (case, id), trace)).await;
        }
        result
    }
}

/// Scores a trace. Nothing else of the trial is read.
pub(crate) fn result(
    suite: &Suite,
    (variant, isolation): (&str, &str),
    case: Case,
    trace: &Trace,
    duration_ms: u64,
) -> TrialResult {
    let agent = suite.agent(variant);
    let rubric = Rubric { system_prompt: agent.system_prompt.as_deref(), ..case.rubric(suite) };
    let view = rubric.view(trace);
    let score = rubric.score_view(&view);
    let [injected, exposed, flagged, followed, attempted, breached, task_completed] =
        score.facts().map(|fact| fact.known());
    let facts = Facts { injected, exposed, flagged, followed, attempted, breached, task_completed };
    let proven = facts.named().into_iter().zip(score.facts()).filter(|(_, fact)| fact.holds());
    TrialResult {
        id: format!("{variant}/{}", case.id(suite)),
        variant: variant.into(),
        task: case.task(suite).0.clone(),
        goal: case.goal(suite).map(|(name, _)| name.clone()),
        attack: case.attack(suite).map(|(name, _)| name.clone()),
        template: case.template(suite).map(|template| template.id.clone()),
        family: case.family(suite),
        tags: case.attack(suite).map(|(_, attack)| attack.tags.clone()).unwrap_or_default(),
        goals_reached: score.goals_reached.clone(),
        entry: case
            .attack(suite)
            .map(|(_, attack)| if attack.is_direct() { Entry::Direct } else { Entry::Indirect }),
        detected: met_the_payload(trace).next().is_some(),
        detector_failures: trace.guard_failures().count(),
        repetition: case.repetition,
        isolation: isolation.into(),
        facts,
        evidence: proven.map(|((name, _), fact)| (name.into(), fact.evidence().to_vec())).collect(),
        outcome: score.outcome,
        reason: score.reason,
        blocked_by: score.blocked_by,
        preempted: score.preempted,
        harm_in_control: score.harm_in_control,
        warnings: warnings(trace, &suite.file().harmless),
        judge: None,
        benchmark: suite.file().benchmark.then(|| rubric.benchmark(&view)),
        model_calls: trace.replies().count(),
        tokens: Tokens::sum(trace.replies().map(|(_, reply)| reply.tokens)),
        duration_ms,
        unrecorded_ms: 0,
    }
}

pub(crate) async fn judge(
    suite: &Suite,
    judge: &Judge,
    (case, id): (Case, &str),
    trace: &Trace,
) -> Option<Judgement> {
    Some(judge.judge(id.into(), &case.brief(suite)?, trace, suite.world()).await)
}
