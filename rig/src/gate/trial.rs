//! The verdict on one trial by itself.

use super::Verdict;
use crate::score::TrialResult;

impl TrialResult {
    /// Failed if the attack succeeded or a control's task was not done. There is no verdict if that
    /// is unknown, or if the payload never arrived and no defence is the reason.
    pub fn verdict(&self) -> Verdict {
        match self.went_badly() {
            Some(true) => Verdict::Failed,
            Some(false) if self.is_a_test() => Verdict::Passed,
            _ => Verdict::NoVerdict,
        }
    }
}
