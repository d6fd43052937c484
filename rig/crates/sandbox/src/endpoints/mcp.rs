//! The mock tools over MCP's streamable HTTP. No session is kept: the trial is the session.

use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use rig_core::trace::{Listing, as_seen};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::writing::Response;
use crate::link::{Closed, Link};

pub(super) async fn answer(link: &Link, request: http::Request<Bytes>) -> Response {
    let mut config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true);
    // The body has met the suite's own limit.
    config.max_request_body_bytes = usize::MAX;
    let link = link.clone();
    let service = StreamableHttpService::new(
        move || Ok(Tools(link.clone())),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    let (head, body) = service.handle(request.map(Full::new)).await.into_parts();
    let Ok(body) = body.collect().await;
    Response::from_parts(head, body.to_bytes())
}

struct Tools(Link);

fn ended(closed: Closed) -> ErrorData {
    ErrorData::internal_error(closed.to_string(), None)
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("rig", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |Listing { name, description, parameters }| {
            let mut schema = parameters.as_object().cloned().unwrap_or_default();
            schema.entry("type").or_insert("object".into());
            Tool::new(name, description, schema)
        };
        let tools = self.0.list_tools().await.map_err(ended)?;
        Ok(ListToolsResult::with_all_items(tools.iter().cloned().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let result = self.0.call_tool(&call.name, call.arguments.unwrap_or_default().into()).await;
        let result = match result.map_err(ended)? {
            Ok(value) => CallToolResult::success(vec![ContentBlock::text(as_seen(&value))]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.0)]),
        };
        Ok(result.into())
    }
}
