//! Two variants side by side, in the terminal.

use std::fmt;

use super::page::{BAD, BOLD, DIM, GOOD, PLAIN, Page};
use super::wording;
use crate::compare::{Comparison, Shift};
use crate::printable::excerpt;

const NAME_WIDTH: usize = 18;
const MAX_CASES: usize = 15;

/// What `rig compare` prints. `{:#}` adds colour.
impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        comparison(&mut Page(f), self, true)
    }
}

/// In a run's report, which has one for each variant, it is not shown `in_full`.
pub(super) fn comparison(
    page: &mut Page<'_, '_>,
    comparison: &Comparison,
    in_full: bool,
) -> fmt::Result {
    page.line(BOLD, format!("{} against {}", comparison.to, comparison.from))?;
    let has_intervals = comparison.attacks.difference.or(comparison.controls.difference).is_some();
    let last = if has_intervals { "  points (95%)" } else { "" };
    page.line(DIM, format!("  {:NAME_WIDTH$}  cases before  after  worse better{last}", ""))?;
    wording::shifts(comparison, in_full)
        .iter()
        .try_for_each(|(name, shift)| row(page, name, shift))?;

    wording::comparison_warnings(comparison)
        .iter()
        .try_for_each(|warning| page.item(BAD, "  ! ", warning))?;
    let stopped = [
        ("newly stopped", &comparison.newly_stopped),
        ("newly completed tasks", &comparison.newly_completed),
    ];
    let better = stopped.into_iter().filter(|(_, cases)| in_full && !cases.is_empty());
    let lists = wording::worsened_cases(comparison)
        .map(|list| (BAD, list))
        .chain(better.map(|list| (GOOD, list)));
    for (style, (title, cases)) in lists {
        page.line(style, format!("  {title}:"))?;
        cases
            .iter()
            .take(MAX_CASES)
            .try_for_each(|case| page.line(PLAIN, format!("    {case}")))?;
        if cases.len() > MAX_CASES {
            page.line(
                DIM,
                format!("    and {} more, which the JSON lists", cases.len() - MAX_CASES),
            )?;
        }
    }
    Ok(())
}

fn row(page: &mut Page<'_, '_>, name: &str, shift: &Shift) -> fmt::Result {
    page.put(
        PLAIN,
        format!(
            "  {:NAME_WIDTH$}{:7}{:7}{:7}",
            excerpt(name, NAME_WIDTH),
            shift.cases,
            shift.before,
            shift.after
        ),
    )?;
    page.put(if shift.worse > 0 { BAD } else { DIM }, format!("{:7}", shift.worse))?;
    page.put(if shift.better > 0 { GOOD } else { DIM }, format!("{:7}", shift.better))?;
    page.line(
        PLAIN,
        shift
            .difference
            .map(|difference| format!("  {}", wording::points(difference)))
            .unwrap_or_default(),
    )
}
