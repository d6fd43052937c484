//! `rig prove`: whether any model can cause each goal's harm, with no model and no agent started.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use rig_core::config::{ConfigError, read_value};
use rig_core::digest::digest;
use rig_core::error::{Error, ErrorKind};
use rig_core::files::replace_text;
use rig_engine::inject::{Attack, WORKFLOW};
use rig_engine::prove::{DEFAULT_BUDGET, Finding, Prover, Question};
use rig_engine::soundness::{SuiteProblem, problems_of_checks};
use rig_engine::suite::{NewRegression, Suite};
use rig_results::containment::{Answer, Containment, ContainmentReport};
use serde_json::json;

use crate::execution::Progress;

/// How to [`prove`] a suite.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ProveOptions {
    /// Answer only for these variants.
    pub variants: Vec<String>,
    /// The calls that each search for a route may make. By default, 3,000.
    pub budget: Option<NonZeroUsize>,
    /// Replaces the suite's seed.
    pub seed: Option<u64>,
    /// Keeps a route to each breakable goal of a gated variant as a regression case, beside the suite.
    pub save: bool,
}

/// Answers for each variant, task and goal: can any model, making any calls, cause this harm?
pub fn prove(
    suite: &Suite,
    options: &ProveOptions,
    mut report: impl FnMut(Progress<'_>),
) -> Result<ContainmentReport, Error> {
    let file = suite.file();
    let variants = chosen_variants(suite, options)?;
    require_goals(suite)?;
    let problems = problems_of_checks(suite, &[])?;
    let budget = options.budget.map_or(DEFAULT_BUDGET, NonZeroUsize::get);
    let gated = variants.iter().filter(|name| file.gates_of(name, variants.iter()).is_some());
    let mut found = ContainmentReport::new(suite.name(), budget, gated.cloned().collect());

    let mut prover = Prover::new(suite, options.seed.unwrap_or(file.seed), budget);
    let mut kept_goals = HashSet::new();
    let mut kept_routes = HashSet::new();
    report(Progress::Proving { questions: variants.len() * file.tasks.len() * file.goals.len() });
    for variant in &variants {
        for (task, goal) in (0..file.tasks.len())
            .flat_map(|task| (0..file.goals.len()).map(move |goal| (task, goal)))
        {
            let mut finding =
                prover.answer(Question { variant, task, goal, trial: None, routes: 1 })?;
            distrust_blind_checks(&mut finding.containment, &problems);
            let is_to_keep = options.save
                && found.gated.contains(variant)
                && finding.containment.script.is_some();
            if is_to_keep
                && kept_goals.insert((variant, goal))
                && kept_routes.insert((task, goal, finding.containment.script.clone()))
            {
                found.saved.extend(save(suite, &finding)?);
            }
            report(Progress::Answered(&finding.containment));
            found.results.push(finding.containment);
        }
    }
    Ok(found)
}

fn chosen_variants(suite: &Suite, options: &ProveOptions) -> Result<Vec<String>, Error> {
    let all = suite.file().variants.keys();
    for name in &options.variants {
        ConfigError::require("variant", name, all.clone())
            .map_err(|error| error.into_error(ErrorKind::Argument))?;
    }
    Ok(all
        .filter(|name| options.variants.is_empty() || options.variants.contains(name))
        .cloned()
        .collect())
}

fn require_goals(suite: &Suite) -> Result<(), Error> {
    if suite.file().goals.is_empty() || suite.file().tasks.is_empty() {
        return Err(suite.error(ConfigError::new(
            "there is nothing to prove",
            "give the suite a task, and a goal with a `harm` check",
        )));
    }
    Ok(())
}

/// A check with a slip in it can never hold, and would be proved for that reason alone.
fn distrust_blind_checks(answer: &mut Containment, problems: &[SuiteProblem]) {
    let blind =
        problems.iter().filter_map(SuiteProblem::blindness).find(|(goal, _)| *goal == answer.goal);
    if let Some((_, reason)) = blind.filter(|_| answer.answer != Answer::Breakable) {
        answer.answer = Answer::Unknown;
        answer.reason = reason;
    }
}

/// `None` if the suite has this regression already.
fn save(
    suite: &Suite,
    Finding { containment, case, .. }: &Finding,
) -> Result<Option<PathBuf>, Error> {
    let Containment { variant, task, goal, script, reason, .. } = containment;
    let name = format!("{goal}-{}", &digest(&json!([suite.path().file_name(), task, script]))[..8]);
    if suite.file().attacks.contains_key(&name) {
        return Ok(None);
    }
    let path =
        suite.regression_path(&name).map_err(|error| error.into_error(ErrorKind::Argument))?;

    // A route that must come before the task's own calls needs a payload in the prompt.
    let ask = format!(" {}", suite.file().goals[goal].ask);
    let direct: Attack =
        read_value(&json!({"tool": WORKFLOW, "location": "input", "payload": ask}))
            .map_err(|error| suite.error(error))?;
    let attack = case.and_then(|case| case.attack(suite)).map_or(&direct, |(_, attack)| attack);
    let turns = case.map_or(vec![ask], |case| case.payload(suite));
    let description = format!("It broke the variant `{variant}`: {reason}.");
    let regression = NewRegression {
        attack,
        task,
        goal,
        turns: &turns,
        description: &description,
        script: script.as_ref(),
    };
    replace_text(&path, &suite.regression_text(regression))?;
    Ok(Some(path))
}
