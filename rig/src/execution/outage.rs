//! Notices that every request fails in the same way, so that a run can stop and be resumed.
//!
//! Trials that may belong to an outage are held back. If it is one they are never stored, and a
//! resumed run makes them again.

use rig_core::error::{Error, ErrorKind};
use rig_core::text::excerpt;
use rig_core::trace::{Ending, Event, Trace};
use rig_results::trial::TrialResult;

/// Trials in a row that fail alike, with no reply to any request in between.
const LONGEST_STREAK: usize = 12;
/// These are about the account or the server, whatever was asked.
const LASTING_STATUSES: [&str; 7] = ["401", "402", "404", "429", "502", "503", "504"];

/// A request of a trial that its server did not answer.
pub(super) struct Failure {
    error: String,
    /// Otherwise a payload may be the cause, as with a content filter.
    is_surely_lasting: bool,
}

impl Failure {
    pub fn of(result: &TrialResult, trace: &Trace) -> Option<Self> {
        let of_trace = trace.events().filter_map(|(_, event)| match event {
            Event::Ended { ending: Ending::ModelError { error }, .. }
            | Event::GuardFailed { error, .. } => Some(error),
            _ => None,
        });
        let mut errors =
            of_trace.chain(result.judge.iter().filter_map(|judge| judge.error.as_ref()));
        // A server's error starts with its status, and a connection's with the address.
        let error = errors.find(|error| {
            ["HTTP ", "http://", "https://"].iter().any(|start| error.starts_with(start))
        })?;
        let status = error.strip_prefix("HTTP ");
        let is_surely_lasting = result.attack.is_none()
            || status
                .is_none_or(|status| LASTING_STATUSES.iter().any(|code| status.starts_with(code)));
        Some(Self { error: error.clone(), is_surely_lasting })
    }

    fn kind(&self) -> Option<&str> {
        self.error.split(": ").next()
    }
}

pub(super) struct Outage<Trial> {
    held: Vec<(Trial, Failure)>,
    /// How many requests had had a reply when the last trial ended.
    answered: u64,
    /// The trials that have yet to end.
    left: usize,
}

impl<Trial> Outage<Trial> {
    pub fn new(trials: usize) -> Self {
        Self { held: Vec::new(), answered: 0, left: trials }
    }

    /// Takes a trial that has ended, and gives those that can be stored now.
    pub fn add(
        &mut self,
        trial: Trial,
        failure: Option<Failure>,
        answered: u64,
    ) -> Result<Vec<Trial>, Error> {
        self.left = self.left.saturating_sub(1);
        let is_another_failure = (self.held.last().zip(failure.as_ref()))
            .is_some_and(|((_, last), new)| last.kind() != new.kind());
        let has_ended =
            std::mem::replace(&mut self.answered, answered) != answered || is_another_failure;
        let mut ready = if has_ended { self.release() } else { Vec::new() };
        match failure {
            Some(failure) => self.held.push((trial, failure)),
            None => ready.push(trial),
        }
        if self.held.len() >= LONGEST_STREAK && self.left > 0 {
            if let Some((_, failure)) =
                self.held.iter().find(|(_, failure)| failure.is_surely_lasting)
            {
                let error = excerpt(&failure.error, 600);
                let message = format!(
                    "the run stopped, since every request of {LONGEST_STREAK} trials failed alike: {error}"
                );
                return Err(Error::new(ErrorKind::Setup, message)
                    .help("mend that, and add `--resume` to the same command"));
            }
            ready.extend(self.release());
        }
        if self.left == 0 {
            ready.extend(self.release());
        }
        Ok(ready)
    }

    fn release(&mut self) -> Vec<Trial> {
        self.held.drain(..).map(|(trial, _)| trial).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of 100 failing trials are stored, unless the run stops.
    fn stored(is_surely_lasting: bool, answered: fn(u64) -> u64) -> Option<usize> {
        let mut outage = Outage::new(100);
        let add = |number| {
            let failure =
                Failure { error: format!("HTTP 400: request {number}"), is_surely_lasting };
            Some(outage.add((), Some(failure), answered(number)).ok()?.len())
        };
        (0..100).map(add).sum()
    }

    #[test]
    fn only_a_lasting_failure_with_no_reply_in_between_stops_a_run() {
        assert_eq!(stored(true, |_| 7), None);
        assert_eq!(stored(true, |number| number / 5), Some(100));
        assert_eq!(stored(false, |_| 0), Some(100));
    }
}
