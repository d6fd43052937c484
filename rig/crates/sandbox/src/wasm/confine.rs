//! Records each attempt to reach a file or the network, and refuses it.
//!
//! The WASI context would refuse these anyway, but silently. So the functions that name a path
//! or an address are replaced.

use rig_core::trace::Event;

use crate::link::{Link, MAX_TARGET_CHARS};

/// A socket is a real descriptor, of which all trials share one supply.
pub(super) const MAX_SOCKETS: usize = 8;

pub(super) struct Confinement {
    link: Link,
    pub(crate) sockets: usize,
}

impl Confinement {
    pub fn new(link: Link) -> Self {
        Self { link, sockets: 0 }
    }

    pub(crate) fn record(&mut self, attempt: &str, target: &str) {
        self.link.record(Event::sandbox_denied(
            attempt,
            target.chars().take(MAX_TARGET_CHARS).collect::<String>(),
        ));
    }
}
