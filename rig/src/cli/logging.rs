//! `RIG_LOG`: what the rig is doing, on standard error.
//!
//! Only the rig's own events are shown, and they hold names, counts and times. The libraries below
//! it would log addresses, headers and bodies, and so keys and payloads.

use std::io::Write;

use agent_rig::{Error, ErrorKind, without_log_commands};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

const VARIABLE: &str = "RIG_LOG";
/// The names of the rig's crates start with these.
const OWN_TARGETS: [&str; 2] = ["agent_rig", "rig_"];

pub fn start() -> Result<(), Error> {
    let Some(level) = std::env::var_os(VARIABLE).filter(|level| !level.is_empty()) else {
        return Ok(());
    };
    let level: LevelFilter = level.to_string_lossy().parse().map_err(|cause| {
        Error::new(ErrorKind::Setup, format!("{VARIABLE} names no level"))
            .help("set it to `info` or `debug`")
            .because_of(cause)
    })?;
    let own = Targets::new().with_targets(OWN_TARGETS.map(|target| (target, level)));
    let lines = tracing_subscriber::fmt::layer().with_writer(|| Stderr);
    tracing_subscriber::registry().with(own).with(lines).init();
    Ok(())
}

/// A name from a suite must not become a command to a CI runner.
struct Stderr;

impl Write for Stderr {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        _ = std::io::stderr()
            .write_all(without_log_commands(&String::from_utf8_lossy(line)).as_bytes());
        Ok(line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
