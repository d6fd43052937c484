//! Virtual time. It starts at the world's instant, and a sleep takes none that is real.
//!
//! Time jumps to the next alarm only when the guest has nothing else to wait for. So timers fire
//! in order, and an SDK's timeout cannot fire while the model is still replying.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use wasmtime_wasi::p2::Pollable;

pub(super) const SECOND: u64 = 1_000_000_000;
/// Each reading moves the clock, so that a guest which waits by polling it gets on.
pub(super) const TICK: u64 = 1_000;
/// The same for a guest that keeps asking whether an alarm has rung.
pub(super) const LONG_TICK: u64 = 1_000_000;

#[derive(Clone, Default)]
pub(super) struct Clock(Arc<Times>);

/// In nanoseconds since the trial began.
#[derive(Default)]
struct Times {
    now: AtomicU64,
    /// The earliest alarm that is being waited for.
    next: AtomicU64,
}

impl Clock {
    /// Each alarm that is still waited for sets itself again, when it is next polled.
    pub fn forget_alarms(&self) {
        self.0.next.store(u64::MAX, Relaxed);
    }

    pub fn skip_to_next_alarm(&self) {
        self.0.now.fetch_max(self.0.next.load(Relaxed), Relaxed);
    }

    pub(crate) fn read(&self) -> u64 {
        self.advance(TICK)
    }

    pub(crate) fn advance(&self, by: u64) -> u64 {
        let now = self.0.now.load(Relaxed);
        self.0.now.store(now.saturating_add(by), Relaxed);
        now
    }
}

pub(super) struct Alarm {
    pub(crate) clock: Clock,
    pub(crate) at: u64,
}

#[wasmtime_wasi::async_trait]
impl Pollable for Alarm {
    async fn ready(&mut self) {
        if self.at > self.clock.0.now.load(Relaxed) {
            self.clock.0.next.fetch_min(self.at, Relaxed);
            std::future::pending().await
        }
    }
}
