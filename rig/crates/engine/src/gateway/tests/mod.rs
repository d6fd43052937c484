//! The gateway with real mocks behind it.

mod addresses;
mod permissions;
