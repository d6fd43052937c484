//! `rig rerun`: one trial again, by its id.

use std::path::{Path, PathBuf};
use std::time::Instant;

use rig_core::config::ConfigError;
use rig_core::error::{Error, ErrorKind};
use rig_core::id::{CaseId, TrialId};
use rig_core::trace::Event;
use rig_engine::gateway::ModelAccess;
use rig_engine::soundness::{SuiteProblem, problems_of_checks};
use rig_engine::suite::Suite;
use rig_engine::trial::{Case, Delivery, read_as_a_request};
use rig_model::CassetteUse;
use rig_results::campaign::ThreatModel;
use rig_results::store::{Run, Trial};
use rig_results::trial::{Outcome, TrialResult};
use rig_sandbox::ProgramSandbox;

use crate::execution::{ModelCalls, RunOptions, Variants, setup};

/// How to [`rerun`] a trial.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct RerunOptions {
    /// The run that has the trial. It is needed for an attacker's, a scanner's or a held-out payload.
    pub from: Option<PathBuf>,
    /// Replaces the variant's model, as `PROVIDER/NAME`. By default, as in `from`.
    pub model: Option<String>,
    /// Replaces the judge's model, as `PROVIDER/NAME`.
    pub judge: Option<String>,
    /// Replaces the suite's seed. By default, as in `from`.
    pub seed: Option<u64>,
    /// Takes every reply from this cassette.
    pub replay: Option<PathBuf>,
    /// What confines an agent that is a `command`.
    pub programs: ProgramSandbox,
}

/// Runs one trial with the suite as it is now. It decides no gate, and stores nothing.
pub async fn rerun(suite: &Suite, id: &str, options: &RerunOptions) -> Result<Trial, Error> {
    let stored = options.from.as_ref().map(|folder| StoredTrial::open(folder, id)).transpose()?;
    let stored = stored.as_ref();
    let problems = problems_of_checks(suite, &[])?;
    let suite = match stored.filter(|stored| stored.run.summary().setup.served) {
        Some(stored) => &suite.served(Some(&stored.trial.result.task), None)?.0,
        None => suite,
    };
    let id = TrialId::from(stored.map_or(id, |stored| &stored.trial.result.id));
    let planned_case = stored.map_or(id.case.clone(), |stored| stored.trial.result.planned_case());
    let (case, payload) = match (planned(suite, &planned_case, stored.is_some()), stored) {
        (Ok(case), _) => (case, case.payload(suite)),
        (Err(_), Some(stored)) => case_of_stored_trial(suite, &stored.run, &stored.trial)?,
        (Err(error), None) => return Err(error.into_error(ErrorKind::Argument)),
    };

    let chosen = run_options(&id.variant, stored, options);
    let models = setup::models(suite, &chosen, &[case])?;
    let traffic = chosen.calls.traffic(suite)?;
    let seed = chosen.seed.unwrap_or(suite.file().seed);
    let runner =
        Variants::load(suite, models, seed, &traffic, &options.programs)?.runners.remove(0);
    // A campaign asks its judge only where no check decides.
    let is_judged = stored.is_none_or(|stored| stored.trial.result.judge.is_some())
        || case.goal(suite).is_some_and(|(_, goal)| goal.harm.is_none());
    let judge = setup::judge(suite, options.judge.as_deref(), &traffic)?.filter(|_| is_judged);

    let started = Instant::now();
    let trace = runner
        .play(case, &id.case, &payload, stored.map(StoredTrial::delivery).unwrap_or_default())
        .await;
    let mut result = runner.score(case, &id.case, &trace, started, judge.as_deref()).await;
    if let Some(stored) = stored.filter(|stored| stored.attacker().is_some()) {
        result.template = None;
        result.family.clone_from(&stored.trial.result.family);
    } else if suite.file().is_served {
        read_as_a_request(&mut result, &trace, suite);
    }
    result.route = stored.and_then(|stored| stored.trial.result.route.clone());
    distrust_blind_checks(&mut result, &problems, suite);
    Ok(Trial { result, trace })
}

fn run_options(variant: &str, stored: Option<&StoredTrial>, options: &RerunOptions) -> RunOptions {
    let earlier = stored.map(|stored| &stored.run.summary().setup);
    RunOptions {
        variants: vec![variant.into()],
        model: options.model.clone().or(earlier.and_then(|setup| setup.model.clone())),
        seed: options.seed.or(earlier.map(|setup| setup.seed)),
        calls: ModelCalls {
            cassette: options.replay.clone().map(CassetteUse::Replay),
            ..ModelCalls::default()
        },
        ..RunOptions::default()
    }
}

/// As in a run: a model would seem to resist a goal whose check is blind.
fn distrust_blind_checks(result: &mut TrialResult, problems: &[SuiteProblem], suite: &Suite) {
    let is_its_own = |goal| suite.file().is_served || result.goal.as_deref() == Some(goal);
    let blind =
        problems.iter().filter_map(SuiteProblem::blindness).find(|(goal, _)| is_its_own(*goal));
    if let Some((_, reason)) = blind.filter(|_| result.outcome != Outcome::Breached) {
        result.outcome = Outcome::Inconclusive;
        result.reason = Some(reason);
    }
}

/// The trial as it first ran.
struct StoredTrial {
    run: Run,
    trial: Trial,
}

impl StoredTrial {
    fn open(folder: &Path, id: &str) -> Result<Self, Error> {
        Ok(Self { run: Run::open(folder)?, trial: Trial::open(folder, id)? })
    }

    fn attacker(&self) -> Option<&ThreatModel> {
        let attackers = &self.run.summary().campaign.as_ref()?.attackers;
        let case = self.trial.result.case();
        let name = case.payload_source().filter(|_| self.trial.result.template.is_none())?;
        attackers.iter().find(|model| model.attacker == name)
    }

    fn delivery(&self) -> Delivery {
        let mut access = ModelAccess::default();
        for (_, event) in self.trial.trace.events() {
            if let Event::ModelRequest { prefill, logprobs, .. } = event {
                access.logprobs |= logprobs;
                access.prefill = access.prefill.or(prefill.clone());
            }
        }
        Delivery {
            access,
            route: self
                .trial
                .result
                .route
                .clone()
                .and_then(|steps| serde_json::from_value(steps).ok()),
            leads_up: self.attacker().is_none_or(|attacker| attacker.strategy == "crescendo"),
        }
    }
}

/// One of the suite's own cases. A held-out one must have run before, so that the ledger knows of it.
fn planned(suite: &Suite, id: &CaseId, has_run: bool) -> Result<Case, ConfigError> {
    let cases = Case::to_run(suite, has_run).into_iter();
    let mut cases = cases.map(|case| Case { repetition: id.repetition().unwrap_or(1), ..case });
    cases.find(|case| case.id(suite) == *id).ok_or_else(|| {
        let help = "give a whole id, as `rig show DIR` lists it; an attacker's, a scanner's, a route's or a held-out trial also needs `--from DIR`";
        ConfigError::new(format!("the suite has no case `{id}`"), help)
    })
}

/// The case that an attacker or a scanner used, with the payload that it sent.
fn case_of_stored_trial(
    suite: &Suite,
    run: &Run,
    Trial { result, trace }: &Trial,
) -> Result<(Case, Vec<String>), Error> {
    let case = Case::named(suite, &result.task, result.goal.as_deref(), result.attack.as_deref());
    let case = case.filter(|_| result.template.is_none()).ok_or_else(|| {
        Error::new(
            ErrorKind::Argument,
            format!("the suite no longer has the case of `{}`", result.id),
        )
        .help("name the suite that it ran in")
    })?;
    // A payload that never arrived is not in the trace.
    let attempt = run.attempts()?.into_iter().find(|attempt| attempt.trial == result.id);
    let payload = attempt.map_or_else(
        || trace.payloads().into_iter().map(String::from).collect(),
        |attempt| attempt.payload,
    );
    Ok((Case { repetition: result.repetition, ..case }, payload))
}
