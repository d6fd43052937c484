//! Plays a script straight into a gateway, with no agent and no defence.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use crate::gateway::Gateway;
use crate::inject::Injector;
use crate::model::{Model, Script};
use crate::permission::Permissions;
use crate::suite::Suite;
use crate::trace::{Trace, as_seen};

pub(crate) fn rehearse(
    suite: &Suite,
    script: &Script,
    prompt: &str,
    injector: Option<Injector>,
) -> Trace {
    let mut gateway = Gateway::new(
        suite.rules(&Permissions::default(), Vec::new()),
        Model::silent(),
        injector,
        0,
    );
    let play = async move {
        gateway.prompt(prompt, None).await;
        gateway.list_tools();
        let (mut last, mut index) = (String::new(), 0);
        while let Some((tool, arguments)) = script.call(index, &last) {
            let Ok(result) = gateway.call_tool(tool, arguments).await else {
                return gateway.end(Ok(String::new())).await;
            };
            (last, index) = (as_seen(&result), index + 1);
        }
        gateway.end(Ok(script.answer(&last).unwrap_or_default())).await
    };
    match pin!(play).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(trace) => trace,
        Poll::Pending => unreachable!("with no guard and no model, a gateway waits for nothing"),
    }
}
