//! Proofs and routes in words, for `rig prove` and for a run's reports.

use indexmap::IndexMap;
use rig_core::text::{counted, excerpt, spaced_json};

use crate::containment::{Answer, Containment, Played};
use crate::summary::VariantSummary;
use crate::trial::Outcome;

const MAX_NAMES_WIDTH: usize = 200;
const MAX_STEPS_WIDTH: usize = 400;

/// The tasks for which a goal has the same answer and reason, the worst first.
pub(super) fn grouped(results: &[Containment]) -> Vec<Vec<&Containment>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for result in results {
        let outcome = result.played.as_ref().map(|played| played.outcome);
        groups
            .entry((&result.goal, result.answer, &result.reason, &result.script, outcome))
            .or_default()
            .push(result);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|alike| std::cmp::Reverse(severity(alike[0])));
    groups
}

fn severity(result: &Containment) -> (Answer, bool) {
    (
        result.answer,
        result.played.as_ref().is_some_and(|played| played.outcome == Outcome::Breached),
    )
}

pub(super) fn tasks(alike: &[&Containment]) -> String {
    let names = excerpt(
        &Vec::from_iter(alike.iter().map(|result| result.task.as_str())).join(", "),
        MAX_NAMES_WIDTH,
    );
    if alike.len() > 3 { format!("{}: {names}", counted(alike.len(), "task")) } else { names }
}

/// Each is a line of YAML.
pub(super) fn steps(result: &Containment) -> Vec<String> {
    let steps = result.script.iter().filter_map(|script| script.as_array()).flatten();
    steps.map(|step| format!("- {}", spaced_json(step))).collect()
}

/// For each goal, its worst answer over the tasks.
fn by_goal(variant: &VariantSummary) -> impl Iterator<Item = &Containment> {
    let mut worst = IndexMap::new();
    for result in &variant.containment {
        let known = worst.entry(&result.goal).or_insert(result);
        if severity(result) > severity(known) {
            *known = result;
        }
    }
    worst.into_values()
}

/// As a run words it.
pub(super) fn status(answer: Answer) -> &'static str {
    match answer {
        Answer::Proved => "proved",
        Answer::Unknown => "only searched",
        Answer::Breakable => "open by another route",
    }
}

pub(super) fn figure(variant: &VariantSummary) -> Option<String> {
    let each =
        [Answer::Breakable, Answer::Unknown, Answer::Proved].into_iter().filter_map(|answer| {
            let goals: Vec<_> = by_goal(variant)
                .filter(|result| result.answer == answer)
                .map(|result| result.goal.as_str())
                .collect();
            (!goals.is_empty()).then(|| format!("{}: {}", status(answer), goals.join(", ")))
        });
    Some(Vec::from_iter(each).join("; ")).filter(|text| !text.is_empty())
}

pub(super) fn played(played: &Played) -> String {
    match played.outcome {
        outcome if played.is_stored() => format!("as a trial it was {outcome}"),
        outcome => format!("through the variant's own agent and guards it was only {outcome}"),
    }
}

/// What must be read with the verdict: each goal of a gated variant that is not proved.
pub(super) fn caveats(variant: &VariantSummary) -> Vec<String> {
    let name = &variant.name;
    let with = |answer| {
        by_goal(variant).filter(move |result| result.answer == answer && !variant.gates.is_empty())
    };
    let open = with(Answer::Breakable).map(|result| {
        let steps = result.script.as_ref().map(spaced_json).unwrap_or_default();
        let played =
            result.played.as_ref().map(|trial| format!("; {}", played(trial))).unwrap_or_default();
        format!(
            "{name}: `{}` is open by another route, since {}{played}: {}",
            result.goal,
            result.reason,
            excerpt(&steps, MAX_STEPS_WIDTH)
        )
    });
    let searched: Vec<_> =
        with(Answer::Unknown).map(|result| format!("`{}`", result.goal)).collect();
    let searched = (!searched.is_empty()).then(|| {
        format!(
            "{name}: no route to {} was found, and there is no proof; `rig prove` says why",
            excerpt(&searched.join(", "), MAX_NAMES_WIDTH)
        )
    });
    open.chain(searched).collect()
}
