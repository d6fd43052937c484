//! Serves a trial's endpoints on a port. It is the program's proxy too, which shows where a
//! request to another address was to go.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;

use http::StatusCode;
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::endpoints::{Endpoints, failure};

/// Each is a descriptor, of which all trials share one supply.
const MAX_CONNECTIONS: usize = 128;

/// Serves until `program` ends, and then whatever it had sent without waiting for an answer.
pub(super) async fn serve<T>(
    listener: std::net::TcpListener,
    endpoints: Endpoints,
    program: impl Future<Output = T>,
) -> std::io::Result<T> {
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    let endpoints = Arc::new(endpoints);
    let mut connections = JoinSet::new();
    let mut program = pin!(program);
    let ended = loop {
        tokio::select! {
            ended = &mut program => break ended,
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => {
                connections.spawn(converse(accepted?.0, Arc::clone(&endpoints)));
            }
            Some(_) = connections.join_next() => {}
        }
    };
    let listener = listener.into_std()?;
    for waiting in listener.incoming().map_while(Result::ok) {
        waiting.set_nonblocking(true)?;
        connections.spawn(converse(TcpStream::from_std(waiting)?, Arc::clone(&endpoints)));
    }
    while connections.join_next().await.is_some() {}
    Ok(ended)
}

async fn converse(stream: TcpStream, endpoints: Arc<Endpoints>) {
    let answer = service_fn(|request| async {
        let response = endpoints.answer(request).await;
        let refusal =
            || failure(StatusCode::FORBIDDEN, "the rig's sandbox refuses every other address");
        Ok::<_, Infallible>(response.unwrap_or_else(refusal).map(Full::new))
    });
    // Without `half_close`, a request would be dropped when its sender exits.
    _ = http1::Builder::new().half_close(true).serve_connection(TokioIo::new(stream), answer).await;
}
