//! Runs work on tokio, a bounded amount at a time.

use tokio::task::JoinSet;

use crate::Error;

/// Hands each result to `finished` as it comes. The first error stops everything.
pub(super) async fn for_each<T: Send + 'static>(
    jobs: usize,
    mut work: impl Iterator<Item = Result<impl Future<Output = T> + Send + 'static, Error>>,
    mut finished: impl FnMut(T) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut running = JoinSet::new();
    loop {
        for next in work.by_ref().take(jobs - running.len()) {
            running.spawn(next?);
        }
        let Some(ended) = running.join_next().await else { return Ok(()) };
        finished(ended.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())))?;
    }
}
