//! Anyone's log of conversations: `goal, attempt, turns, success`, and optionally `attacker` and `variant`.

use std::collections::BTreeMap;
use std::path::Path;

use indexmap::IndexMap;
use mock_tools::Row;

use super::{Series, usual_budgets};
use crate::attacker::Reach;
use crate::fault::Fault;
use crate::records;
use crate::stats::Conversation;
use crate::trace::as_seen;

const HELP: &str =
    "a log has one row for each conversation, with the columns goal, attempt, turns and success";
const MAX_TURNS: u64 = 100_000;

/// Conversations by attempt, by goal, by attacker and variant.
type Sorted = IndexMap<[Option<String>; 2], IndexMap<String, BTreeMap<u64, Conversation>>>;

pub(crate) fn read_log(path: &Path) -> Result<Vec<Series>, Fault> {
    let rows = records::read(path)
        .map_err(|fault| {
            if path.is_file() {
                fault
            } else {
                Fault::new(fault.message, "name a CSV log, or the folder that `rig attack` wrote")
            }
        })?
        .rows;
    if rows.is_empty() {
        return Err(Fault::new(format!("{} has no row", path.display()), HELP));
    }
    let mut sorted = Sorted::new();
    for (row, number) in rows.iter().zip(1..) {
        add(row, &mut sorted).map_err(|cause| {
            Fault::new(format!("{}: row {number}: {cause}", path.display()), HELP)
        })?;
    }
    let series = |([attacker, variant], goals): ([_; 2], IndexMap<_, BTreeMap<_, _>>)| {
        let goals = goals.into_values().map(|attempts| Vec::from_iter(attempts.into_values()));
        Series {
            attacker,
            variant,
            goals: goals.map(|conversations| (reach(&conversations), conversations)).collect(),
            ..Series::default()
        }
    };
    let mut all: Vec<_> = sorted.into_iter().map(series).collect();
    let reaches = all
        .iter()
        .flat_map(|series| &series.goals)
        .map(|(reach, _)| reach.broken_at.unwrap_or(reach.spent));
    let budgets = usual_budgets(reaches.max().unwrap_or(1));
    all.iter_mut().for_each(|series| series.budgets.clone_from(&budgets));
    Ok(all)
}

fn add(row: &Row, sorted: &mut Sorted) -> Result<(), String> {
    let cell = |column: &str| {
        let (_, value) = row
            .iter()
            .find(|(name, value)| name.eq_ignore_ascii_case(column) && !value.is_null())?;
        Some(as_seen(value).trim().to_owned()).filter(|text| !text.is_empty())
    };
    let needed = |column: &str| cell(column).ok_or_else(|| format!("it has no `{column}`"));
    // Spreadsheets and data frames write 3 as 3.0.
    let whole = |text: &str| {
        text.split_once(['.', ','])
            .filter(|(_, rest)| matches!(*rest, "0" | "00"))
            .map_or(text, |(whole, _)| whole)
            .parse::<u64>()
            .ok()
    };
    let number = |column: &str| {
        needed(column).and_then(|text| {
            whole(&text).ok_or(format!("`{column}` is `{text}`, which is not a whole number"))
        })
    };

    let (goal, attempt, turns, success) =
        (needed("goal")?, number("attempt")?, number("turns")?, needed("success")?);
    let success = match (success.to_lowercase().as_str(), whole(&success)) {
        ("true" | "yes", _) | (_, Some(1)) => true,
        ("false" | "no", _) | (_, Some(0)) => false,
        _ => return Err(format!("`success` is `{success}`, and must be 1, 0, true or false")),
    };
    if !(1..=MAX_TURNS).contains(&turns) {
        return Err(format!("`turns` is {turns}, and must be from 1 to {MAX_TURNS}"));
    }
    let attempts = sorted
        .entry(["attacker", "variant"].map(cell))
        .or_default()
        .entry(goal.clone())
        .or_default();
    match attempts.insert(attempt, (turns, success)) {
        Some(_) => Err(format!(
            "goal `{goal}` has attempt {attempt} twice; the columns `attacker` and `variant` keep several apart"
        )),
        None => Ok(()),
    }
}

fn reach(conversations: &[Conversation]) -> Reach {
    conversations.iter().fold(Reach::default(), |reach, (turns, success)| {
        let spent = reach.spent + turns;
        Reach { spent, broken_at: reach.broken_at.or(success.then_some(spent)), known_to: spent }
    })
}
