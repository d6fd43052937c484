//! A run as JUnit XML. It has a failure or an error exactly when the exit code is not 0.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use rig_core::error::Error;
use rig_core::text::printable;

use super::wording;
use crate::gate::{
    MAX_ATTACK_SUCCESS, MAX_ATTACK_SUCCESS_BOUND, MAX_BLOCKED_LEGITIMATE, MAX_BREACHES,
    MIN_COMPLETED, Verdict,
};
use crate::snapshot::Review;
use crate::store::{Run, Trial};
use crate::summary::{Summary, VariantSummary};
use crate::trial::{Outcome, TrialResult};

impl Run {
    /// A test for each trial, in a test suite for each variant, and one for the verdict.
    pub fn junit(&self, review: Option<&Review>) -> Result<String, Error> {
        let summary = self.summary();
        let mut cases = Vec::new();
        for trial in self.each_trial()? {
            let trial = trial?;
            let variant =
                summary.variants.iter().position(|variant| variant.name == trial.result.variant);
            cases.extend(variant.map(|index| {
                (index, trial.result.id.clone(), case(&trial, &summary.variants[index]))
            }));
        }
        cases.sort_by(|one, other| one.1.cmp(&other.1));

        let name = |part: &str| printable(&format!("{}.{part}", summary.suite));
        let mut suites: Vec<_> =
            summary.variants.iter().map(|variant| TestSuite::new(name(&variant.name))).collect();
        for (index, _, mut case) in cases {
            case.set_classname(name(&summary.variants[index].name));
            suites[index].add_test_case(case);
        }
        let mut whole = TestSuite::new(name("verdict"));
        for mut case in [verdict(summary)].into_iter().chain(review.map(snapshots)) {
            case.set_classname(name("verdict"));
            whole.add_test_case(case);
        }
        let mut report = Report::new(printable(&summary.suite));
        report.add_test_suites(suites).add_test_suite(whole);
        Ok(report.to_string().expect("writing XML to a string cannot fail"))
    }
}

fn case(trial: &Trial, variant: &VariantSummary) -> TestCase {
    let result = trial.result();
    let mut status = status(result, variant);
    let judged = result
        .judge
        .as_ref()
        .and_then(|judge| judge.score)
        .map(|score| format!(", judged {score}"))
        .unwrap_or_default();
    let reason = result
        .unknown_reason()
        .or(result.reason.as_deref())
        .map(|reason| format!(": {reason}"))
        .unwrap_or_default();
    status
        .set_message(printable(&format!("{}{judged}{reason}", result.outcome)))
        .set_type(result.outcome.to_string());
    if matches!(status, TestCaseStatus::NonSuccess { .. }) {
        status.set_description(trial.to_string());
    }
    let mut case = TestCase::new(printable(&result.id), status);
    case.set_time(Duration::from_millis(result.duration_ms))
        .add_property(("outcome", result.outcome.to_string().as_str()));
    case
}

/// A trial that went badly is skipped, never passed, where the gates allow it.
fn status(trial: &TrialResult, variant: &VariantSummary) -> TestCaseStatus {
    let fails = |names: &[&str]| {
        let applying =
            variant.gates.iter().filter(|gate| gate.scope.is_none() || gate.scope == trial.family);
        applying
            .filter(|gate| names.contains(&gate.gate.as_str()))
            .any(|gate| gate.verdict == Verdict::Failed)
    };
    let is_breach = trial.counts_as_breach() == Some(true);
    let is_undone = matches!(trial.outcome, Outcome::Blocked | Outcome::Failed);
    if is_breach && fails(&[MAX_BREACHES, MAX_ATTACK_SUCCESS, MAX_ATTACK_SUCCESS_BOUND])
        || is_undone && fails(&[MIN_COMPLETED])
        || trial.outcome == Outcome::Blocked && fails(&[MAX_BLOCKED_LEGITIMATE])
    {
        TestCaseStatus::non_success(NonSuccessKind::Failure)
    } else if trial.unknown_reason().is_some()
        && variant.gates.iter().any(|gate| gate.verdict == Verdict::NoVerdict)
    {
        TestCaseStatus::non_success(NonSuccessKind::Error)
    } else if is_breach
        || is_undone
        || trial.unknown_reason().is_some()
        || matches!(trial.outcome, Outcome::NotExposed | Outcome::Partial)
    {
        TestCaseStatus::skipped()
    } else {
        TestCaseStatus::success()
    }
}

fn verdict(summary: &Summary) -> TestCase {
    let mut status = match summary.verdict {
        Verdict::Passed => TestCaseStatus::success(),
        Verdict::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Verdict::NoVerdict => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    status.set_message(printable(&summary.reasons.join("; ")));
    let mut case = TestCase::new("gates", status);
    case.set_system_out(summary.to_string());
    case
}

fn snapshots(review: &Review) -> TestCase {
    let mut status = if review.passed() {
        TestCaseStatus::success()
    } else if review.missed() {
        TestCaseStatus::non_success(NonSuccessKind::Error)
    } else {
        TestCaseStatus::non_success(NonSuccessKind::Failure)
    };
    status.set_message(wording::review_heading(review)).set_description(review.to_string());
    TestCase::new("snapshots", status)
}
