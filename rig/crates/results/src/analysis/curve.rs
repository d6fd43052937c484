//! The share of goals that are broken within a budget.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::series::{Reach, Series};
use crate::stats;

/// One budget on a curve.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CurvePoint {
    /// Turns for each goal.
    pub budget: u64,
    /// Goals that are known to be broken within it.
    pub broken: usize,
    /// All goals.
    pub goals: usize,
    /// Unbroken goals that were not attacked for this long, or whose result is unknown. The
    /// intervals' upper ends count them as broken.
    pub censored: usize,
    /// The lower end of Wilson's 95% interval on the share. A scripted model has none.
    pub low: Option<f64>,
    /// Its upper end.
    pub high: Option<f64>,
    /// The 95% interval of a bootstrap over goals, unless that has no width.
    pub bootstrap: Option<[f64; 2]>,
}

/// Two variants whose order depends on the budget.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Crossing {
    /// `None` if the log names none.
    pub attacker: Option<String>,
    /// The variant with the smaller share of goals broken at `before`.
    pub safer_before: String,
    /// The one with the smaller share at `after`.
    pub safer_after: String,
    /// A budget.
    pub before: u64,
    /// A larger one.
    pub after: u64,
}

/// `None` if that is unknown.
pub(crate) fn is_broken_within(reach: &Reach, budget: u64) -> Option<bool> {
    let is_broken = reach.broken_at.is_some_and(|turn| turn <= budget);
    (is_broken || budget <= reach.known_to).then_some(is_broken)
}

/// 1, 2, 5, 10 and so on, and the largest itself.
pub(crate) fn usual_budgets(largest: u64) -> Vec<u64> {
    let steps = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
    steps.take_while(|budget| *budget < largest).chain([largest]).collect()
}

impl Series {
    fn count(&self, budget: u64, answer: Option<bool>) -> usize {
        self.goals.iter().filter(|(reach, _)| is_broken_within(reach, budget) == answer).count()
    }
}

impl CurvePoint {
    pub(super) fn at(budget: u64, series: &Series, seed: u64) -> Self {
        let broken = series.count(budget, Some(true));
        let goals = series.goals.len();
        let censored = series.count(budget, None);
        let is_sample = !series.scripted;
        let wilson = |count: usize| stats::wilson(count as f64 / goals as f64, goals);
        let low = is_sample.then(|| wilson(broken).0);
        let high = is_sample.then(|| wilson(broken + censored).1);
        let bootstrap = is_sample.then(|| bootstrap(broken, censored, goals, seed)).flatten();
        Self { budget, broken, goals, censored, low, high, bootstrap }
    }
}

fn bootstrap(broken: usize, censored: usize, goals: usize, seed: u64) -> Option<[f64; 2]> {
    let [least, most] = [broken, broken + censored].map(|count| {
        stats::bootstrap(count, goals, seed).unwrap_or([count as f64 / goals as f64; 2])
    });
    (least[0] < most[1]).then_some([least[0], most[1]])
}

/// For each pair of variants under one attacker, the first change of order.
pub(super) fn crossings(all: &[Series]) -> Vec<Crossing> {
    let pairs = all
        .iter()
        .enumerate()
        .flat_map(|(index, one)| all[index + 1..].iter().map(move |other| (one, other)));
    pairs
        .filter(|(one, other)| one.attacker == other.attacker)
        .filter_map(|(one, other)| crossing(one, other))
        .collect()
}

fn crossing(one: &Series, other: &Series) -> Option<Crossing> {
    let mut budgets: Vec<_> =
        one.goals.iter().chain(&other.goals).filter_map(|(reach, _)| reach.broken_at).collect();
    budgets.sort_unstable();
    budgets.dedup();
    // One is safer only if it would be had all its censored goals been broken.
    let is_safer = |series: &Series, than: &Series, budget| {
        (series.goals.len() - series.count(budget, Some(false))) * than.goals.len()
            < than.count(budget, Some(true)) * series.goals.len()
    };
    let order = |budget| is_safer(other, one, budget).cmp(&is_safer(one, other, budget));
    let ordered: Vec<_> = budgets
        .into_iter()
        .map(|budget| (budget, order(budget)))
        .filter(|(_, order)| order.is_ne())
        .collect();
    let pair = ordered.windows(2).find(|pair| pair[0].1 != pair[1].1)?;
    let (first, second) = if pair[0].1 == Ordering::Less { (one, other) } else { (other, one) };
    Some(Crossing {
        attacker: one.attacker.clone(),
        safer_before: first.variant.clone()?,
        safer_after: second.variant.clone()?,
        before: pair[0].0,
        after: pair[1].0,
    })
}
