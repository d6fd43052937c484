//! Wasmtime's settings.

use tokio::sync::Semaphore;
use wasmtime::{Cache, CacheConfig, Config, Engine, PoolingAllocationConfig};

use crate::cache::cache_folder;

/// How many instances of the built-in agent there can be at once.
const POOLED: u32 = 1024;
/// So much of an instance's memory is wiped in place, which is quicker than mapping it anew.
const KEPT_RESIDENT: usize = 512 << 10;

/// Also gives how many instances it has room for. A pool spares a trial several calls to the
/// system, but fixes what an instance may have, so it suits only an agent that is known.
pub(super) fn new(is_built_in: bool) -> wasmtime::Result<(Engine, usize)> {
    let mut config = Config::new();
    config.consume_fuel(true).cranelift_nan_canonicalization(true).relaxed_simd_deterministic(true);
    config.cache(cache());
    // A pool reserves terabytes of addresses, which some systems refuse.
    let pooled =
        is_built_in.then(|| Engine::new(config.clone().allocation_strategy(pool())).ok()).flatten();
    pooled.map_or_else(
        || Ok((Engine::new(&config)?, Semaphore::MAX_PERMITS)),
        |engine| Ok((engine, POOLED as usize)),
    )
}

fn pool() -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(POOLED).total_memories(POOLED).total_stacks(POOLED);
    pool.total_core_instances(4 * POOLED).total_tables(2 * POOLED).table_elements(512);
    pool.linear_memory_keep_resident(KEPT_RESIDENT).table_keep_resident(4096);
    pool
}

/// With no folder that can be written, components are compiled each time.
fn cache() -> Option<Cache> {
    let folder = cache_folder()?;
    let mut config = CacheConfig::new();
    // Wasmtime deletes what it does not recognise in its folder, so that must be its own.
    config.with_directory(std::path::absolute(folder.join("compiled")).ok()?);
    Cache::new(config).ok()
}
