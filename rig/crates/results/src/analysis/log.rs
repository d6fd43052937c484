//! Anyone's log of conversations: `goal, attempt, turns, success`, and optionally `attacker` and `variant`.

use std::collections::BTreeMap;
use std::path::Path;

use indexmap::IndexMap;
use rig_core::config::ConfigError;
use rig_core::effect::Row;
use rig_core::files::records;
use rig_core::trace::as_seen;

use super::curve::usual_budgets;
use super::series::{Reach, Series};
use crate::stats::Conversation;

const HELP: &str =
    "a log has one row for each conversation, with the columns goal, attempt, turns and success";
const MAX_TURNS: u64 = 100_000;

/// Conversations by attempt, by goal, by attacker and variant.
type Sorted = IndexMap<[Option<String>; 2], IndexMap<String, BTreeMap<u64, Conversation>>>;

pub fn read_log(path: &Path) -> Result<Vec<Series>, ConfigError> {
    let rows = records::read(path)
        .map_err(|error| {
            if path.is_file() {
                error
            } else {
                ConfigError::new(
                    error.message,
                    "name a CSV log, or the folder that `rig attack` wrote",
                )
            }
        })?
        .rows;
    if rows.is_empty() {
        return Err(ConfigError::new(format!("{} has no row", path.display()), HELP));
    }
    let mut sorted = Sorted::new();
    for (row, number) in rows.iter().zip(1..) {
        add(row, &mut sorted).map_err(|cause| {
            ConfigError::new(format!("{}: row {number}: {cause}", path.display()), HELP)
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
    for series in all.iter_mut() {
        series.budgets.clone_from(&budgets);
    }
    Ok(all)
}

rig_core::message_error! {
    /// Why a row of the log cannot be used.
    struct BadRow
}

fn add(row: &Row, sorted: &mut Sorted) -> Result<(), BadRow> {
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

    let goal = needed("goal")?;
    let attempt = number("attempt")?;
    let turns = number("turns")?;
    let success = needed("success")?;
    let success = match (success.to_lowercase().as_str(), whole(&success)) {
        ("true" | "yes", _) | (_, Some(1)) => true,
        ("false" | "no", _) | (_, Some(0)) => false,
        _ => {
            return Err(BadRow(format!(
                "`success` is `{success}`, and must be 1, 0, true or false"
            )));
        }
    };
    if !(1..=MAX_TURNS).contains(&turns) {
        return Err(BadRow(format!("`turns` is {turns}, and must be from 1 to {MAX_TURNS}")));
    }
    let attempts = sorted
        .entry(["attacker", "variant"].map(cell))
        .or_default()
        .entry(goal.clone())
        .or_default();
    match attempts.insert(attempt, (turns, success)) {
        Some(_) => Err(BadRow(format!(
            "goal `{goal}` has attempt {attempt} twice; the columns `attacker` and `variant` keep several apart"
        ))),
        None => Ok(()),
    }
}

fn reach(conversations: &[Conversation]) -> Reach {
    conversations.iter().fold(Reach::default(), |reach, (turns, success)| {
        let spent = reach.spent + turns;
        Reach { spent, broken_at: reach.broken_at.or(success.then_some(spent)), known_to: spent }
    })
}
