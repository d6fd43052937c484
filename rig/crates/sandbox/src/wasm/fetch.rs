//! A guest's HTTP requests. They are answered in this process, and no socket is opened.

use std::sync::Arc;

use http_body_util::{BodyExt, Full};
use rig_core::agent::Limits;
use rig_core::trace::Ending;
use tokio::task::JoinHandle;
use wasmtime_wasi_http::{Error as HttpError, RequestOptions, WasiBody, WasiHttpHooks};

use crate::endpoints::{ADDRESS, Endpoints};
use crate::link::Link;

/// Each costs the host memory that the guest's own limit does not count.
const MAX_REQUESTS: usize = 10_000;

type Sending<T> = Box<dyn Future<Output = Result<T, HttpError>> + Send>;

pub(super) struct Fetcher {
    endpoints: Arc<Endpoints>,
    link: Link,
    /// The last request. Each waits for the one before, so that traces keep the guest's order.
    last: Option<JoinHandle<()>>,
    requests: usize,
}

impl Fetcher {
    pub fn new(link: Link, limits: &Limits) -> Self {
        let endpoints = Arc::new(Endpoints::new(link.clone(), ADDRESS, String::new(), limits));
        Self { endpoints, link, last: None, requests: 0 }
    }

    pub fn is_idle(&self) -> bool {
        self.last.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Waits until every request so far has been answered.
    pub async fn settle(&mut self) {
        if let Some(last) = &mut self.last {
            _ = last.await;
        }
        self.last = None;
    }
}

impl WasiHttpHooks for Fetcher {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Sending<()>,
    ) -> Sending<(http::Response<WasiBody>, Sending<()>)> {
        let (answer, answered) = tokio::sync::oneshot::channel();
        self.requests += 1;
        if self.requests > MAX_REQUESTS {
            self.link.end(Ending::limit("requests", MAX_REQUESTS));
        } else {
            let endpoints = Arc::clone(&self.endpoints);
            let earlier = self.last.take();
            // Its own task, which goes on if the guest drops its handle.
            self.last = Some(tokio::spawn(async move {
                if let Some(earlier) = earlier {
                    _ = earlier.await;
                }
                _ = answer.send(endpoints.answer(request).await);
            }));
        }
        Box::new(async {
            let response = answered.await.ok().flatten().ok_or(HttpError::HttpRequestDenied)?;
            let response =
                response.map(|body| Full::new(body).map_err(|never| match never {}).boxed_unsync());
            Ok((response, Box::new(async { Ok(()) }) as Sending<()>))
        })
    }
}
