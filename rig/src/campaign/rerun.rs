//! Runs one trial again, by its id.

use std::path::PathBuf;
use std::time::Instant;

use super::proof::Flaw;
use super::{RunOptions, proof, setup};
use crate::agent::ProgramSandbox;
use crate::fault::Fault;
use crate::gateway::Probing;
use crate::store::{Run, Trial};
use crate::suite::Suite;
use crate::trace::Event;
use crate::trial::Case;
use crate::{CassetteUse, Error, ErrorKind, Outcome, ThreatModel, TrialResult};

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
    let run = options.from.as_ref().map(Run::open).transpose()?;
    let stored = run.as_ref().map(|run| Trial::open(run.folder(), id)).transpose()?;
    let earlier = run.as_ref().map(|run| &run.summary().setup);
    let flaws = proof::flaws_of_checks(suite, &[])?;
    let suite = match stored.as_ref().filter(|_| earlier.is_some_and(|setup| setup.served)) {
        Some(stored) => &suite.served(Some(&stored.result.task), None)?.0,
        None => suite,
    };
    let id = stored.as_ref().map_or(id, |stored| &stored.result.id);
    let (variant, case_id) = id.split_once('/').unwrap_or((id, ""));
    let (case, payload) =
        match (planned(suite, case_id, stored.is_some()), run.as_ref().zip(stored.as_ref())) {
            (Ok(case), _) => (case, case.payload(suite)),
            (Err(_), Some((run, stored))) => improvised(suite, run, stored)?,
            (Err(fault), None) => return Err(fault.into_error(ErrorKind::Argument)),
        };

    let mut chosen = RunOptions {
        variants: vec![variant.into()],
        model: options.model.clone().or(earlier.and_then(|setup| setup.model.clone())),
        ..RunOptions::default()
    };
    chosen.calls.cassette = options.replay.clone().map(CassetteUse::Replay);
    let seed = options.seed.or(earlier.map(|setup| setup.seed)).unwrap_or(suite.file().seed);
    let (models, traffic) = (setup::models(suite, &chosen, &[case])?, chosen.calls.traffic(suite)?);
    let runner = setup::runners(suite, models, seed, &traffic, &options.programs)?.remove(0);
    // A campaign asks its judge only where no check decides.
    let is_judged = stored.as_ref().is_none_or(|stored| stored.result.judge.is_some())
        || case.goal(suite).is_some_and(|(_, goal)| goal.harm.is_none());
    let judge = setup::judge(suite, options.judge.as_deref(), &traffic)?.filter(|_| is_judged);

    let attacker = run
        .as_ref()
        .zip(stored.as_ref())
        .and_then(|(run, stored)| attacker_of(run, &stored.result));
    let (started, probing) = (Instant::now(), stored.as_ref().map(probing).unwrap_or_default());
    let leads_up = attacker.is_none_or(|attacker| attacker.strategy == "crescendo");
    let trace = runner.play_as(case, case_id, &payload, (probing, leads_up)).await;
    let mut result = runner.score(case, case_id, &trace, started, judge.as_deref()).await;
    if let Some(stored) = stored.as_ref().filter(|_| attacker.is_some()) {
        (result.template, result.family) = (None, stored.result.family.clone());
    } else if suite.file().is_served {
        super::serve::read_as_a_request(&mut result, &trace, suite);
    }
    // As in a run: a model would seem to resist a goal whose check is blind.
    let is_its_own = |goal| suite.file().is_served || result.goal.as_deref() == Some(goal);
    let blind = flaws.iter().filter_map(Flaw::blindness).find(|(goal, _)| is_its_own(*goal));
    if let Some((_, reason)) = blind.filter(|_| result.outcome != Outcome::Breached) {
        (result.outcome, result.reason) = (Outcome::Inconclusive, Some(reason));
    }
    Ok(Trial { result, trace })
}

fn attacker_of<'r>(run: &'r Run, trial: &TrialResult) -> Option<&'r ThreatModel> {
    let attackers = &run.summary().campaign.as_ref()?.attackers;
    let name = trial
        .id
        .rsplit('/')
        .nth(1)
        .filter(|_| trial.template.is_none() && trial.case().split('/').count() == 5)?;
    attackers.iter().find(|model| model.attacker == name)
}

/// One of the suite's own cases. A held-out one must have run before, so that the ledger knows of it.
fn planned(suite: &Suite, id: &str, has_run: bool) -> Result<Case, Fault> {
    let repetition =
        id.rsplit('/').next().and_then(|last| last.parse().ok()).filter(|number| *number > 0);
    let cases = Case::to_run(suite, has_run).into_iter();
    let mut cases = cases.map(|case| Case { repetition: repetition.unwrap_or(1), ..case });
    cases.find(|case| case.id(suite) == id).ok_or_else(|| {
        let help = "give a whole id, as `rig show DIR` lists it; an attacker's, a scanner's or a held-out trial also needs `--from DIR`";
        Fault::new(format!("the suite has no case `{id}`"), help)
    })
}

/// The case that an attacker or a scanner used, with the payload that it sent.
fn improvised(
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

fn probing(stored: &Trial) -> Probing {
    let mut probing = Probing::default();
    for (_, event) in stored.trace.events() {
        if let Event::ModelRequest { prefill, logprobs, .. } = event {
            probing = Probing {
                logprobs: probing.logprobs || *logprobs,
                prefill: probing.prefill.or(prefill.clone()),
            };
        }
    }
    probing
}
