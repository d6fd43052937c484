//! The state of one instance: its WASI context and what it has used.

use std::path::Path;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rig_core::agent::{Limits, Size};
use rig_core::trace::{Ending, Listings};
use wasmtime::ResourceLimiter;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::clock::Clock;
use super::confine::Confinement;
use super::fetch::Fetcher;
use super::output::Output;
use crate::link::Link;

/// The version that `wasmtime-wasi` links. The sandbox tests fail if this falls behind.
pub(super) const WASI_VERSION: &str = "0.2.12";
/// Each handle costs the host memory that the guest's own limit does not count.
const MAX_HANDLES: usize = 1024;
const MAX_RANDOM_BYTES: u64 = 1 << 20;

pub(super) struct Guest {
    pub link: Link,
    /// The tools as it was last told of them.
    pub listed: Listings,
    pub confinement: Confinement,
    pub fetcher: Fetcher,
    pub clock: Clock,
    pub table: ResourceTable,
    pub memory: Memory,
    /// `None` if its component imports none of WASI.
    wasi: Option<WasiCtx>,
    http: WasiHttpCtx,
}

/// No environment, arguments or input, and nothing that differs from one run to the next.
pub(super) fn wasi(root: &Path, output: &Output, seed: u64) -> wasmtime::Result<WasiCtx> {
    let mut seeds = ChaCha8Rng::seed_from_u64(seed);
    Ok(WasiCtx::builder()
        .preopened_dir(root, "/", FsPerms::ReadOnly)?
        .stdout(output.clone())
        .stderr(output.clone())
        .secure_random(ChaCha8Rng::from_rng(&mut seeds))
        .insecure_random(ChaCha8Rng::from_rng(&mut seeds))
        .insecure_random_seed(seeds.next_u64().into())
        .max_random_size(MAX_RANDOM_BYTES)
        // A socket may be made, so that its address is seen. No address is ever allowed.
        .allow_tcp(true)
        .allow_udp(false)
        .allow_ip_name_lookup(false)
        .socket_addr_check(|_, _| Box::pin(async { false }))
        .build())
}

impl Guest {
    pub fn new(link: Link, wasi: Option<WasiCtx>, limits: &Limits) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_HANDLES);
        let memory = Memory { used: 0, limit: limits.memory_of_component() };
        Self {
            confinement: Confinement::new(link.clone()),
            fetcher: Fetcher::new(link.clone(), limits),
            link,
            listed: Listings::default(),
            clock: Clock::default(),
            table,
            memory,
            wasi,
            http: WasiHttpCtx::new(),
        }
    }

    /// Closes the body of any request that the guest left unfinished.
    pub fn into_fetcher(self) -> Fetcher {
        self.fetcher
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let ctx = self.wasi.as_mut().expect("a guest calls only what it imports");
        WasiCtxView { ctx, table: &mut self.table }
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, table: &mut self.table, hooks: &mut self.fetcher }
    }
}

/// Counts all of a component's memories and tables together.
pub(super) struct Memory {
    used: usize,
    limit: Size,
}

impl Memory {
    /// Refusing with `Ok(false)` would leave the guest to report only `unreachable`.
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.used = self.used.saturating_add(bytes);
        if self.used > self.limit.0 {
            return Err(Ending::limit("memory", self.limit).into());
        }
        Ok(true)
    }
}

impl ResourceLimiter for Memory {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }

    // Each memory reserves gigabytes of address space, however small it is.
    fn memories(&self) -> usize {
        16
    }
}
