//! Virtual time. It starts at the world's instant, and a sleep takes none that is real.
//!
//! Time jumps to the next alarm only when the guest has nothing else to wait for. So timers fire
//! in order, and an SDK's timeout cannot fire while the model is still replying.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::clocks::{monotonic_clock, wall_clock};
use wasmtime_wasi::p2::{DynPollable, Pollable, subscribe};
use wasmtime_wasi_http::p2::types::HostFutureIncomingResponse;
use wasmtime_wasi_io::bindings::wasi::io::poll::{Host as _, HostPollable};

use super::WASI_VERSION;
use super::guest::Guest;

const SECOND: u64 = 1_000_000_000;
/// Each reading moves the clock, so that a guest which waits by polling it gets on.
const TICK: u64 = 1_000;
/// The same for a guest that keeps asking whether an alarm has rung.
const LONG_TICK: u64 = 1_000_000;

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
    fn read(&self) -> u64 {
        self.advance(TICK)
    }

    fn advance(&self, by: u64) -> u64 {
        let now = self.0.now.load(Relaxed);
        self.0.now.store(now.saturating_add(by), Relaxed);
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
        if self.at > self.clock.0.now.load(Relaxed) {
            self.clock.0.next.fetch_min(self.at, Relaxed);
            std::future::pending().await
        }
    }
}

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    type Waited = Resource<DynPollable>;
    let mut poll = linker.instance(&format!("wasi:io/poll@{WASI_VERSION}"))?;
    poll.func_wrap_async("poll", |mut store, (all,): (Vec<Waited>,)| {
        Box::new(async move { Ok((store.data_mut().wait(&all).await?,)) })
    })?;
    poll.func_wrap_async("[method]pollable.block", |mut store, (one,): (Waited,)| {
        Box::new(async move { store.data_mut().wait(&[one]).await.map(drop) })
    })?;
    poll.func_wrap_async("[method]pollable.ready", |mut store, (one,): (Waited,)| {
        Box::new(async move {
            let guest = store.data_mut();
            guest.clock.advance(if guest.fetcher.is_idle() { LONG_TICK } else { 0 });
            Ok((HostPollable::ready(&mut guest.table, one).await?,))
        })
    })?;
    monotonic_clock::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)?;
    wall_clock::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)
}

impl Guest {
    async fn wait(&mut self, all: &[Resource<DynPollable>]) -> wasmtime::Result<Vec<u32>> {
        // A guest that only sleeps burns little fuel, and must still meet its timeout.
        tokio::task::coop::consume_budget().await;
        let all = || all.iter().map(|one| Resource::new_borrow(one.rep())).collect();
        tokio::select! {
            biased;
            ready = self.table.poll(all()) => return ready,
            () = self.fetcher.settle() => {}
        }
        // Every request has its answer, which may still be on its way to the guest's handle.
        for entry in self.table.iter_mut() {
            if let Some(response) = entry.downcast_mut::<HostFutureIncomingResponse>() {
                response.ready().await;
            }
        }
        self.clock.0.next.store(u64::MAX, Relaxed);
        tokio::select! {
            biased;
            ready = tokio::task::coop::unconstrained(self.table.poll(all())) => return ready,
            () = std::future::ready(()) => {}
        }
        self.clock.0.now.fetch_max(self.clock.0.next.load(Relaxed), Relaxed);
        self.table.poll(all()).await
    }
}

impl monotonic_clock::Host for Guest {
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

impl wall_clock::Host for Guest {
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
