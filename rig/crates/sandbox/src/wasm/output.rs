//! A guest's standard output and error. Going past the limit ends the guest, where a pipe that
//! only closed would leave it spinning.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use rig_core::agent::Size;
use rig_core::trace::{Ending, Event};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

use crate::printed;

const WRITE_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub(super) struct Output {
    bytes: Arc<Mutex<Vec<u8>>>,
    limit: Size,
}

impl Output {
    pub fn new(limit: Size) -> Self {
        Self { bytes: Arc::default(), limit }
    }

    /// What has been printed since the last time.
    pub fn take(&self) -> Option<Event> {
        printed::event(&std::mem::take(&mut *self.bytes()))
    }

    fn bytes(&self) -> MutexGuard<'_, Vec<u8>> {
        self.bytes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl IsTerminal for Output {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Output {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    // Only WASI 0.3 uses this, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Output {
    async fn ready(&mut self) {}
}

impl OutputStream for Output {
    fn write(&mut self, more: Bytes) -> StreamResult<()> {
        let mut bytes = self.bytes();
        if bytes.len() + more.len() > self.limit.0 {
            return Err(StreamError::Trap(Ending::limit("output", self.limit).into()));
        }
        bytes.extend_from_slice(&more);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(WRITE_BYTES)
    }
}
