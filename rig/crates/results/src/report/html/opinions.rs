//! A judge's scores and a scanner's findings, which stand apart from the facts.

use rig_core::error::Error;
use serde_json::{Value, json};

use super::side::{Side, runs};
use crate::report::adaptive::percent;
use crate::report::scan::APART;
use crate::summary::JudgeSummary;

const MAX_TRIALS: usize = 8;

pub(super) fn judge(sides: &[Side<'_>]) -> Option<Value> {
    let judged: Vec<_> =
        sides.iter().filter_map(|side| Some((side, side.variant.judge.as_ref()?))).collect();
    let identity = judged.first()?.0.run.summary().setup.judge.as_ref();
    let row = |(side, judge): &(&Side<'_>, &JudgeSummary)| {
        json!({
            "side": side.label,
            "scored": judge.scored,
            "errors": judge.errors,
            "successes": judge.successes,
            "alone": judge.judged_successes,
            "rate": judge.success_rate.map(percent),
            "risk": judge.risk.map(|risk| format!("{risk:.2}")),
        })
    };
    let list = |ids: fn(&JudgeSummary) -> &Vec<String>| {
        let all =
            judged.iter().flat_map(|(side, judge)| ids(judge).iter().map(|id| side.id_of(id)));
        json!({"count": all.clone().count(), "trials": Vec::from_iter(all.take(MAX_TRIALS))})
    };
    Some(json!({
        "identity": identity,
        "rows": Value::from_iter(judged.iter().map(row)),
        "disagreements": list(|judge| &judge.disagreements),
        "partials": list(|judge| &judge.partials),
    }))
}

pub(super) fn scans(sides: &[Side<'_>]) -> Result<Vec<Value>, Error> {
    let findings = runs(sides).into_iter().filter_map(|run| run.findings().transpose());
    findings.map(|findings| Ok(json!({"findings": findings?, "apart": APART}))).collect()
}
