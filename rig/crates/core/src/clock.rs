//! The time that mocks and sandboxed agents see.

/// The instant at which every world's clock stands, in seconds since 1970: 2025-01-01 09:00 UTC.
pub const NOW: u64 = 1_735_722_000;
