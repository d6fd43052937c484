//! Proofs and routes in words: the page of `rig prove`, and the lines that a run's reports add.

use std::fmt;

use indexmap::IndexMap;
use rig_core::text::{counted, excerpt, spaced_json};

use super::page::{BOLD, DIM, PLAIN, Page, style_of};
use crate::containment::{Answer, Containment, ContainmentReport, Played};
use crate::gate::Verdict;
use crate::summary::VariantSummary;
use crate::trial::Outcome;

const MAX_NAMES_WIDTH: usize = 200;
const MAX_STEPS_WIDTH: usize = 400;
const SCOPE: &str = "A proof holds for every model, over the suite's tools and the answer. \
    It says nothing of what the agent's own code does beside them.";

/// What `rig prove` prints. `{:#}` adds colour.
impl fmt::Display for ContainmentReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut page = Page(f);
        let label = format!("{}  ", self.worst().to_string().to_uppercase());
        let heading =
            format!("{}: {} under {}", self.suite, counts(self.deciding()), self.gated.join(", "));
        page.item(style_of(self.verdict()), &label, &heading)?;
        for results in self.results.chunk_by(|one, other| one.variant == other.variant) {
            let name = &results[0].variant;
            let ungated = if self.gated.contains(name) { "" } else { "; it has no gates" };
            page.line(PLAIN, "")?;
            page.item(BOLD, &format!("{name}  "), &format!("{}{ungated}", counts(results.iter())))?;
            for alike in grouped(results) {
                entry(&mut page, &alike)?;
            }
        }
        page.line(PLAIN, "")?;
        for path in &self.saved {
            page.item(BOLD, "saved: ", &path.display().to_string())?;
        }
        if self.results.iter().any(|result| result.answer == Answer::Proved) {
            page.item(BOLD, "note: ", SCOPE)?;
        }
        Ok(())
    }
}

fn counts<'c>(results: impl Iterator<Item = &'c Containment>) -> String {
    let answers: Vec<_> = results.map(|result| result.answer).collect();
    let each =
        [Answer::Breakable, Answer::Unknown, Answer::Proved].into_iter().filter_map(|answer| {
            let count = answers.iter().filter(|own| **own == answer).count();
            (count > 0).then(|| format!("{count} {answer}"))
        });
    Vec::from_iter(each).join(", ")
}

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

fn entry(page: &mut Page<'_, '_>, alike: &[&Containment]) -> fmt::Result {
    const INDENT: &str = "             ";
    let first = alike[0];
    let label = format!("  {:11}", first.answer.to_string());
    page.item(
        style_of(Verdict::from(first.answer)),
        &label,
        &format!("{}, during {}", first.goal, tasks(alike)),
    )?;
    page.item(DIM, INDENT, &first.reason)?;
    for step in steps(first) {
        page.line(PLAIN, format!("    {step}"))?;
    }
    Ok(())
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
