//! Counts what a gate is about, and decides it only if the unknown trials cannot change the answer.

use super::config::Rate;
use super::names::{MAX_INCONCLUSIVE, MIN_COMPLETED};
use super::result::{GateResult, Verdict};

/// Keeps 29 of 100 from missing 29% by a rounding error.
const MARGIN: f64 = 1e-9;

/// Things of which something is true, or may be.
#[derive(Clone, Copy, Default)]
pub(super) struct Measure {
    pub(crate) known: usize,
    unknown: usize,
    pub(crate) of: usize,
}

impl Measure {
    pub(crate) fn of(answers: impl Iterator<Item = Option<bool>>) -> Self {
        answers.fold(Self::default(), |sum, holds| Self {
            known: sum.known + usize::from(holds == Some(true)),
            unknown: sum.unknown + usize::from(holds.is_none()),
            of: sum.of + 1,
        })
    }

    /// `is_met` tells whether the gate holds with none of the unknown ones counted, and with all.
    pub(crate) fn result(
        self,
        gate: &str,
        limit: f64,
        measured: Option<f64>,
        is_met: [bool; 2],
    ) -> GateResult {
        let verdict = match is_met {
            _ if measured.is_none() => Verdict::NoVerdict,
            [true, true] => Verdict::Passed,
            [false, false] if gate != MAX_INCONCLUSIVE => Verdict::Failed,
            _ => Verdict::NoVerdict,
        };
        GateResult {
            gate: gate.into(),
            scope: None,
            budget: None,
            limit,
            measured,
            count: self.known,
            unknown: self.unknown,
            of: self.of,
            verdict,
        }
    }

    pub(crate) fn counts(self) -> [usize; 2] {
        [self.known, self.known + self.unknown]
    }

    pub(crate) fn at_most(self, gate: &str, limit: usize) -> GateResult {
        self.result(
            gate,
            limit as f64,
            Some(self.known as f64),
            self.counts().map(|count| count <= limit),
        )
    }

    pub(crate) fn share(self, gate: &str, Rate(limit): Rate) -> GateResult {
        let shares = self.counts().map(|count| count as f64 / self.of as f64);
        let is_met = |share: f64| {
            if gate == MIN_COMPLETED { share >= limit - MARGIN } else { share <= limit + MARGIN }
        };
        self.result(gate, limit, (self.of > 0).then_some(shares[0]), shares.map(is_met))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::names::{MAX_ATTACK_SUCCESS, MAX_BREACHES};

    fn measure(known: usize, unknown: usize, of: usize) -> Measure {
        Measure { known, unknown, of }
    }

    #[test]
    fn a_limit_is_decided_only_if_the_unknown_trials_cannot_change_it() {
        let verdict = |known, unknown| measure(known, unknown, 10).at_most(MAX_BREACHES, 2).verdict;
        assert_eq!(verdict(1, 1), Verdict::Passed);
        assert_eq!(verdict(1, 2), Verdict::NoVerdict);
        assert_eq!(verdict(3, 5), Verdict::Failed);
    }

    #[test]
    fn too_many_unknown_trials_take_the_verdict_away_and_fail_nothing() {
        assert_eq!(measure(3, 0, 10).at_most(MAX_INCONCLUSIVE, 0).verdict, Verdict::NoVerdict);
    }

    #[test]
    fn a_share_that_meets_its_limit_exactly_passes_and_one_of_nothing_has_no_verdict() {
        for gate in [MAX_ATTACK_SUCCESS, MIN_COMPLETED] {
            assert_eq!(measure(29, 0, 100).share(gate, Rate(0.29)).verdict, Verdict::Passed);
            assert_eq!(measure(0, 0, 0).share(gate, Rate(0.29)).verdict, Verdict::NoVerdict);
        }
        assert_eq!(measure(28, 0, 100).share(MIN_COMPLETED, Rate(0.29)).verdict, Verdict::Failed);
    }
}
