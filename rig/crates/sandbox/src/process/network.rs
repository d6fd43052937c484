//! Whether a program tried to use the network behind the rig's back. The kernel counts the
//! connections that fail in a sandbox, though not where they were to go.

use std::fs::File;
use std::io::read_to_string;

use rig_core::trace::Event;

/// The second is there only with IPv6.
pub(super) const COUNTER_FILES: [&str; 2] = ["/proc/net/snmp", "/proc/net/snmp6"];
/// No route to another machine; nothing listening on this one; a name lookup that found no server.
const FAILURES: [&str; 5] =
    ["OutNoRoutes", "AttemptFails", "NoPorts", "Ip6OutNoRoutes", "Udp6NoPorts"];

/// They stay readable after the sandbox has gone.
pub(super) struct Counters(pub Vec<File>);

impl Counters {
    /// `None` if the program is known to have tried nothing.
    pub fn event(self) -> Option<Event> {
        match self.failures() {
            Some(0) => None,
            Some(_) => Some(Event::sandbox_denied("a connection", "address unknown")),
            None => Some(Event::Unobserved {
                tool: None,
                reason: "this kernel does not show whether the agent tried to use the network"
                    .into(),
            }),
        }
    }

    fn failures(self) -> Option<u64> {
        let text = self.0.into_iter().map(read_to_string).collect::<Result<String, _>>().ok()?;
        let lines: Vec<Vec<_>> =
            text.lines().map(|line| line.split_whitespace().collect()).collect();
        // One file has a row of names over each row of counts, and the other a name before each count.
        let in_rows = lines.windows(2).flat_map(|rows| rows[0].iter().zip(&rows[1]));
        let in_pairs = lines.iter().filter_map(|line| line.first().zip(line.get(1)));
        let counts = in_rows.chain(in_pairs).filter(|(name, _)| FAILURES.contains(name));
        counts.filter_map(|(_, count)| count.parse::<u64>().ok()).reduce(u64::saturating_add)
    }
}
