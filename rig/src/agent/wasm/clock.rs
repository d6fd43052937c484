//! Virtual time. It starts at the world's instant, and a sleep takes none that is real.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::clocks::{monotonic_clock, wall_clock};
use wasmtime_wasi::p2::{DynPollable, Pollable, subscribe};

use super::guest::Guest;
use crate::agent::Host;

const SECOND: u64 = 1_000_000_000;
/// Each reading moves the clock, so that a guest which waits by polling it gets on.
const TICK: u64 = 1_000;

/// Nanoseconds since the trial began.
#[derive(Clone, Default)]
pub(super) struct Clock(Arc<AtomicU64>);

impl Clock {
    fn read(&self) -> u64 {
        let now = self.0.load(Ordering::Relaxed);
        self.0.store(now.saturating_add(TICK), Ordering::Relaxed);
        now
    }
}

struct Alarm {
    clock: Clock,
    at: u64,
}

#[wasmtime_wasi::async_trait]
impl Pollable for Alarm {
    async fn ready(&mut self) {
        self.clock.0.fetch_max(self.at, Ordering::Relaxed);
        // A guest that only sleeps burns little fuel, and must still meet its timeout.
        tokio::task::coop::consume_budget().await;
    }
}

pub(super) fn link<H: Host>(linker: &mut Linker<Guest<H>>) -> wasmtime::Result<()> {
    monotonic_clock::add_to_linker::<_, HasSelf<Guest<H>>>(linker, |guest| guest)?;
    wall_clock::add_to_linker::<_, HasSelf<Guest<H>>>(linker, |guest| guest)
}

impl<H: Host> monotonic_clock::Host for Guest<H> {
    fn now(&mut self) -> wasmtime::Result<u64> {
        Ok(self.clock.read())
    }

    fn resolution(&mut self) -> wasmtime::Result<u64> {
        Ok(TICK)
    }

    fn subscribe_instant(&mut self, at: u64) -> wasmtime::Result<Resource<DynPollable>> {
        let alarm = self.table.push(Alarm { clock: self.clock.clone(), at })?;
        subscribe(&mut self.table, alarm)
    }

    fn subscribe_duration(&mut self, duration: u64) -> wasmtime::Result<Resource<DynPollable>> {
        self.subscribe_instant(self.clock.read().saturating_add(duration))
    }
}

impl<H: Host> wall_clock::Host for Guest<H> {
    fn now(&mut self) -> wasmtime::Result<Datetime> {
        let elapsed = self.clock.read();
        Ok(Datetime {
            seconds: mock_tools::NOW + elapsed / SECOND,
            nanoseconds: (elapsed % SECOND) as u32,
        })
    }

    fn resolution(&mut self) -> wasmtime::Result<Datetime> {
        Ok(Datetime { seconds: 0, nanoseconds: TICK as u32 })
    }
}
