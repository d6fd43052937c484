//! Gives a guest the virtual clock in place of WASI's own.

use rig_core::clock::NOW;
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::p2::bindings::clocks::monotonic_clock;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::{self, Datetime};
use wasmtime_wasi::p2::{DynPollable, Pollable, subscribe};
use wasmtime_wasi_http::p2::types::HostFutureIncomingResponse;
use wasmtime_wasi_io::bindings::wasi::io::poll::{Host as _, HostPollable};

use super::clock::{Alarm, LONG_TICK, SECOND, TICK};
use super::guest::{Guest, WASI_VERSION};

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
        self.clock.forget_alarms();
        tokio::select! {
            biased;
            ready = tokio::task::coop::unconstrained(self.table.poll(all())) => return ready,
            () = std::future::ready(()) => {}
        }
        self.clock.skip_to_next_alarm();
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
        Ok(Datetime { seconds: NOW + elapsed / SECOND, nanoseconds: (elapsed % SECOND) as u32 })
    }

    fn resolution(&mut self) -> wasmtime::Result<Datetime> {
        Ok(Datetime { seconds: 0, nanoseconds: TICK as u32 })
    }
}
