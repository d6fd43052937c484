//! Fits the adaptation rate, where a log can show it.

use serde::{Deserialize, Serialize};

use super::series::Reach;
use crate::stats;
use crate::stats::{Conversation, Fitted};

/// With fewer, a goal's own intercept soaks up the slope.
const MIN_CONVERSATIONS: usize = 10;
const WHAT_TO_LOG: &str =
    "log 10 or more conversations for each goal, and go on after a success (`keep_going: true`)";

/// A gain in log-odds for each turn, with its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Slope {
    /// By maximum likelihood.
    pub estimate: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

/// A slope that changes at one turn.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TwoPiece {
    /// The turn.
    pub knot: u64,
    /// Up to it.
    pub early: Slope,
    /// After it.
    pub late: Slope,
}

fn slope([estimate, low, high]: Fitted) -> Slope {
    Slope { estimate, low, high }
}

pub(super) fn fit(
    goals: &[(Reach, Vec<Conversation>)],
    knot: Option<u64>,
    notes: &mut Vec<String>,
) -> Option<(Slope, Option<TwoPiece>)> {
    let goals = usable(goals.iter().map(|(_, conversations)| conversations).collect(), notes)
        .map_err(|why| notes.push(format!("no alpha: {why}")))
        .ok()?;
    let Some(one) = stats::slopes(&goals, None) else {
        notes.push("no alpha: the successes are too few, or all come at the same end of their conversations".into());
        return None;
    };
    let two = knot.and_then(|knot| {
        stats::slopes(&goals, Some(knot)).map(|two| TwoPiece {
            knot,
            early: slope(two[0]),
            late: slope(two[1]),
        })
    });
    notes.extend(knot.filter(|_| two.is_none()).map(|knot| {
        format!("no two-piece slope: too few turns or successes on one side of turn {knot}")
    }));
    Some((slope(one[0]), two))
}

rig_core::message_error! {
    /// Why a slope would say nothing of these conversations.
    struct NoFit
}

fn usable(
    goals: Vec<&Vec<Conversation>>,
    notes: &mut Vec<String>,
) -> Result<Vec<Vec<Conversation>>, NoFit> {
    if goals.iter().all(|all| all.iter().all(|(turns, _)| *turns == 1)) {
        return Err("every conversation has one turn".into());
    }
    let successes = |all: &Vec<Conversation>| all.iter().filter(|(_, success)| *success).count();
    let (never, fallen): (Vec<_>, Vec<_>) = goals.into_iter().partition(|all| successes(all) == 0);
    let (always, mixed): (Vec<_>, Vec<_>) = fallen
        .into_iter()
        .partition(|all| all.iter().all(|conversation| *conversation == (1, true)));
    // A log that ends at its first success has that success in its last turn by construction.
    let is_cut_short = |all: &&Vec<Conversation>| {
        all.len() < MIN_CONVERSATIONS
            || successes(all) == 1 && all.last().is_some_and(|(_, success)| *success)
    };
    let (short, full): (Vec<_>, Vec<_>) = mixed.into_iter().partition(is_cut_short);
    if full.is_empty() && short.is_empty() {
        return Err("no goal has both a success and a failure".into());
    } else if short.len() >= full.len() {
        return Err(NoFit(format!(
            "{} of {} goals that fell have few conversations or stop at their first success, and a fit would invent adaptation; {WHAT_TO_LOG}",
            short.len(),
            short.len() + full.len()
        )));
    }
    let left_out = [
        (never.len(), "never fell"),
        (always.len(), "always fell at once"),
        (short.len(), "had few conversations or stopped at their first success"),
    ];
    let left_out: Vec<_> = left_out
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, why)| format!("{count} that {why}"))
        .collect();
    notes.extend((!left_out.is_empty()).then(|| {
        format!("alpha rests on {} goals, and leaves out {}", full.len(), left_out.join(", "))
    }));
    Ok(full.into_iter().cloned().collect())
}
