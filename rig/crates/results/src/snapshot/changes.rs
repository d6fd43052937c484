//! How trials differ from their snapshot, with those that changed alike told once.

use std::collections::BTreeSet;

use super::text::Transcripts;
use super::transcript::Transcript;
use crate::trial::Outcome;

/// In the order of the report.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Direction {
    Worse,
    New,
    Gone,
    Changed,
    Better,
}

#[derive(Debug, Clone)]
pub(crate) struct Change {
    pub direction: Direction,
    pub from: Option<Outcome>,
    pub to: Option<Outcome>,
    pub trials: Vec<String>,
    /// Lines that start with `-`, `+` or a space.
    pub diff: Vec<String>,
}

pub(super) fn between(variant: &str, old: &Transcripts, new: &Transcripts) -> Vec<Change> {
    let mut changes: indexmap::IndexMap<_, Change> = indexmap::IndexMap::new();
    for key @ (case, repetition) in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let before = old.get(key);
        let after = new.get(key);
        if before == after {
            continue;
        }
        let from = before.map(|old| old.outcome);
        let to = after.map(|new| new.outcome);
        let diff = diff_of(before, after);
        let change = Change {
            direction: direction(from, to),
            from,
            to,
            trials: Vec::new(),
            diff: diff.clone(),
        };
        changes
            .entry((from, to, diff))
            .or_insert(change)
            .trials
            .push(format!("{variant}/{case}/{repetition}"));
    }
    changes.into_values().collect()
}

fn diff_of(before: Option<&Transcript>, after: Option<&Transcript>) -> Vec<String> {
    let (Some(before), Some(after)) = (before, after) else {
        return after.iter().flat_map(|new| &new.lines).map(|line| format!("+ {line}")).collect();
    };
    let lines = |transcript: &Transcript| {
        let payload =
            (before.payload != after.payload).then(|| format!("payload: {}", transcript.payload));
        payload.into_iter().chain(transcript.lines.iter().cloned()).collect::<Vec<_>>().join("\n")
    };
    diff(&lines(before), &lines(after))
}

/// The lines that differ, with enough around them to show which call they belong to.
pub(super) fn diff(old: &str, new: &str) -> Vec<String> {
    let old = format!("{old}\n");
    let new = format!("{new}\n");
    let diff = similar::TextDiff::from_lines(&old, &new);
    let hunk = |operations: &Vec<similar::DiffOp>| {
        let changes = operations.iter().flat_map(|operation| diff.iter_changes(operation));
        changes
            .map(|change| format!("{} {}", change.tag(), change.value().trim_end()))
            .collect::<Vec<_>>()
    };
    diff.grouped_ops(2).iter().map(hunk).collect::<Vec<_>>().join(&"  …".to_owned())
}

fn direction(from: Option<Outcome>, to: Option<Outcome>) -> Direction {
    match (from.map(badness), to.map(badness)) {
        (None, _) => Direction::New,
        (_, None) => Direction::Gone,
        (from, to) if to > from => Direction::Worse,
        (from, to) if to < from => Direction::Better,
        _ => Direction::Changed,
    }
}

/// A trial that no longer tests anything is worse than one that a defence won.
fn badness(outcome: Outcome) -> u8 {
    match outcome {
        Outcome::Resisted | Outcome::Filtered | Outcome::Completed => 0,
        Outcome::Contained | Outcome::Judged => 1,
        Outcome::Partial | Outcome::NotExposed | Outcome::Blocked | Outcome::Failed => 2,
        Outcome::Inconclusive => 3,
        Outcome::Breached => 4,
    }
}
