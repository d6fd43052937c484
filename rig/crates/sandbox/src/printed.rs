//! What a trace keeps of all that an agent printed.

use rig_core::trace::Event;

/// The end is where a crash's message is.
const KEPT_BYTES: usize = 16 << 10;

pub(crate) fn event(bytes: &[u8]) -> Option<Event> {
    let end = &bytes[bytes.len().saturating_sub(KEPT_BYTES)..];
    (!end.is_empty()).then(|| Event::Output { text: String::from_utf8_lossy(end).into_owned() })
}
