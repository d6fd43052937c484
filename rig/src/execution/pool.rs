//! Runs work on tokio, a bounded amount at a time.

use std::sync::Arc;

use rig_core::error::Error;
use tokio::sync::{Mutex, mpsc};
use tokio::task::JoinSet;

/// Work that waits its turn, so that no worker waits for a result to be stored.
const AHEAD: usize = 32;

/// Starts the work in order, and hands each result to `finished` as it comes. The first error stops everything.
pub(crate) async fn for_each<T: Send + 'static>(
    jobs: usize,
    mut work: impl Iterator<Item = Result<impl Future<Output = T> + Send + 'static, Error>>,
    mut finished: impl FnMut(T) -> Result<(), Error>,
) -> Result<(), Error> {
    let (queue, queued) = mpsc::unbounded_channel();
    let (results, mut ended) = mpsc::unbounded_channel();
    let queued = Arc::new(Mutex::new(queued));
    let mut workers = JoinSet::new();
    let mut unfinished = 0;
    loop {
        for next in work.by_ref().take(jobs.saturating_add(AHEAD) - unfinished) {
            unfinished += 1;
            _ = queue.send(Box::pin(next?));
            if workers.len() < jobs {
                let queued = Arc::clone(&queued);
                let results = results.clone();
                workers.spawn(async move {
                    while let Some(next) = async { queued.lock().await.recv().await }.await {
                        _ = results.send(next.await);
                    }
                });
            }
        }
        if unfinished == 0 {
            return Ok(());
        }
        tokio::select! {
            Some(result) = ended.recv() => finished(result)?,
            Some(Err(error)) = workers.join_next() => std::panic::resume_unwind(error.into_panic()),
        }
        unfinished -= 1;
    }
}
