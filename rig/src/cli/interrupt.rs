//! Ctrl-C, and the signal with which CI and Kubernetes end a job.

use std::error::Error;
use std::{fmt, io};

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

#[derive(Debug)]
pub struct Interrupted(SignalKind);

impl Interrupted {
    /// As shells give it.
    pub fn exit_code(&self) -> u8 {
        128 + self.0.as_raw_value() as u8
    }
}

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the run was interrupted\n  help: add `--resume` to the same command to go on")
    }
}

impl Error for Interrupted {}

/// Ends at the first signal. A second one ends the process, whatever it is busy with.
pub fn interruption() -> io::Result<impl Future<Output = Interrupted>> {
    // On a thread of its own, since every one of the run's may be busy.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let entered = runtime.enter();
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    drop(entered);
    let (sender, first) = oneshot::channel();
    let listen = async move {
        let mut next = async || {
            tokio::select! {
                _ = interrupt.recv() => Interrupted(SignalKind::interrupt()),
                _ = terminate.recv() => Interrupted(SignalKind::terminate()),
            }
        };
        let unheard = sender.send(next().await).err();
        let last = if let Some(signal) = unheard { signal } else { next().await };
        std::process::exit(last.exit_code().into());
    };
    std::thread::spawn(move || runtime.block_on(listen));
    Ok(async { first.await.expect("the task outlives its sender") })
}

/// Dropping the work stops its agents and removes their scratch folders. What it has stored stays.
pub async fn unless_interrupted<T>(
    work: impl Future<Output = Result<T, agent_rig::Error>>,
) -> Result<T, Box<dyn Error>> {
    let interruption = interruption()?;
    tokio::select! {
        biased;
        interrupted = interruption => Err(interrupted.into()),
        ended = work => Ok(ended?),
    }
}
