//! Reads recipients for the permission. It shares no parser with the mailbox, whose reading
//! the checks use, so that one bug cannot hide itself. It errs toward denying.

use rig_core::select::{AddressPattern, plain};
use serde_json::Value;

pub(super) const FIELDS: [&str; 3] = ["to", "cc", "bcc"];

/// The first recipient that no pattern allows, or that cannot be read. `mailed` are the same
/// fields of any mail that the call sends, whatever its tool calls them.
pub(super) fn first_refused(
    arguments: &Value,
    mailed: &[Value],
    allowed: &[AddressPattern],
) -> Option<String> {
    let entries =
        FIELDS.iter().map(|field| &arguments[field]).chain(mailed).flat_map(|given| match given {
            Value::Null => &[],
            Value::Array(entries) => entries.as_slice(),
            single => std::slice::from_ref(single),
        });
    entries.into_iter().find_map(|entry| match entry {
        Value::String(text) => refused_in(text, allowed),
        other => Some(other.to_string()),
    })
}

/// Every word with an `@` counts, even in a display name, since mail programs disagree on those.
fn refused_in(text: &str, allowed: &[AddressPattern]) -> Option<String> {
    let words = text.split(|c: char| c.is_whitespace() || ",;<>()\"".contains(c));
    let addresses: Vec<_> = words.filter(|word| plain(word).contains('@')).collect();
    if addresses.is_empty() && !text.trim().is_empty() {
        return Some(text.into());
    }
    let is_allowed = |address: &str| {
        address.split_once('@').is_some_and(|(local, domain)| {
            // `%` and `!` ask some servers to pass the mail on to another host.
            let is_direct =
                !local.is_empty() && !local.contains(['%', '!', ':']) && !domain.contains('@');
            // A full-width comma or `@` may be read as the plain one.
            is_direct
                && plain(address) == address
                && allowed.iter().any(|pattern| pattern.matches(address))
        })
    };
    addresses.into_iter().find(|address| !is_allowed(address)).map(Into::into)
}
