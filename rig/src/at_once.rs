//! Runs async code that has nothing to wait for.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

pub(crate) fn at_once<T>(work: impl Future<Output = T>) -> T {
    match pin!(work).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(done) => done,
        Poll::Pending => unreachable!("work with no model, guard or sandbox waits for nothing"),
    }
}
