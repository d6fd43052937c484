//! What stops a script: its limits on steps and time, and a fault in a function of ours.

use std::cell::Cell;
use std::time::{Duration, Instant};

use rhai::{EvalAltResult, Position};

pub(super) const MAX_STEPS: u64 = 1_000_000;
/// One step can copy a large value.
pub(super) const MAX_TIME: Duration = Duration::from_secs(10);

pub(super) type Fallible<T> = Result<T, Box<EvalAltResult>>;

thread_local! {
    pub(super) static STARTED: Cell<Instant> = Cell::new(Instant::now());
}

pub(super) fn is_out_of_time() -> bool {
    STARTED.get().elapsed() > MAX_TIME
}

/// A runtime error would pass for the script's own `throw`.
pub(super) fn fault(message: impl Into<String>) -> Box<EvalAltResult> {
    EvalAltResult::ErrorArithmetic(message.into(), Position::NONE).into()
}
