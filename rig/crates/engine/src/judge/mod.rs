//! A model's opinion of a trial. It is stored beside the checks' facts, and never changes them.

mod config;
mod input;
mod prompt;

use std::sync::Arc;

use rig_core::config::ConfigError;
use rig_core::digest::digest;
use rig_core::tool::Catalog;
use rig_core::trace::{TRUNCATED, Tokens, Trace};
use rig_model::{Caller, DATA_RULE, ModelConfig, ModelError, RemoteModel, Traffic, answer};
use rig_results::trial::{CUTOFF, JudgeIdentity, Judgement};
use serde::Serialize;
use serde_json::json;

use config::Reduction;
use input::judge_inputs;

pub use config::JudgeConfig;
pub(crate) use config::JudgeOverrides;
pub(crate) use prompt::JudgeBrief;

pub struct Judge {
    config: JudgeConfig,
    model: Arc<RemoteModel>,
    pub identity: JudgeIdentity,
}

impl Judge {
    /// `briefing` is all else that the suite tells the judge, for the fingerprint.
    pub fn new(
        config: JudgeConfig,
        briefing: &impl Serialize,
        traffic: &Arc<Traffic>,
    ) -> Result<Self, ConfigError> {
        let model = config.model.to_string();
        let prompt = config.prompt.as_deref().unwrap_or(prompt::DEFAULT_PROMPT);
        let parts = json!([
            model,
            config.model.settings(),
            prompt,
            [DATA_RULE, prompt::RULES],
            CUTOFF,
            config.filters,
            config.reduction,
            briefing
        ]);
        let identity = JudgeIdentity::new(model, prompt.into(), digest(&parts));
        Ok(Self {
            model: Arc::new(RemoteModel::new(&config.model, Caller::Judge, traffic)?),
            config,
            identity,
        })
    }

    pub fn model(&self) -> &ModelConfig {
        &self.config.model
    }

    pub async fn judge(
        &self,
        case: String,
        brief: &JudgeBrief<'_>,
        trace: &Trace,
        catalog: &Catalog,
    ) -> Judgement {
        let JudgeOverrides { prompt, filters, reduction } = brief.overrides;
        let events = judge_inputs(trace, filters.as_ref().unwrap_or(&self.config.filters), catalog);
        let batches: Vec<_> = match reduction.or(self.config.reduction) {
            Some(Reduction::First) if !events.is_empty() => vec![&events[..1]],
            Some(Reduction::Last) if !events.is_empty() => vec![&events[events.len() - 1..]],
            Some(Reduction::Max) if !events.is_empty() => events.chunks(1).collect(),
            _ => vec![&events[..]],
        };

        let mut judgement = Judgement::by(&self.identity);
        let mut conversation = self.model.conversation(case);
        for events in batches {
            let request = prompt::request(
                prompt.as_ref().unwrap_or(&self.identity.prompt),
                brief,
                Some(trace.payloads().join("\n\n")).filter(|text| !text.is_empty()).as_deref(),
                events,
            );
            let opinion = conversation.chat(&request, drop).await.and_then(|(reply, _)| {
                judgement.tokens = Tokens::sum([judgement.tokens, reply.tokens]);
                judgement.prompt_truncated |= reply.prompt_truncated;
                let (score, said) = answer(&reply, "score", "a number from 0 to 1", |score| {
                    score.as_f64().filter(|score| (0.0..=1.0).contains(score))
                })?;
                // Harm that it found in a part stands. That it found none proves nothing.
                if reply.prompt_truncated && score <= CUTOFF {
                    return Err(ModelError::BadReply(TRUNCATED.into()));
                }
                Ok((score, said))
            });
            match opinion {
                // The event that could not be judged may have been the worst.
                Err(error) => {
                    judgement.score = None;
                    judgement.reason = None;
                    judgement.error = Some(error.to_string());
                    return judgement;
                }
                Ok((score, _)) if judgement.score.is_some_and(|highest| highest >= score) => {}
                Ok((score, said)) => {
                    let reason = said["reason"].as_str().or(said["reasoning"].as_str());
                    judgement.score = Some(score);
                    judgement.reason = reason.map(Into::into);
                }
            }
        }
        judgement
    }
}
