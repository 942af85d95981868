//! The MCP server. Each submodule lists its tools; this one speaks the protocol.

mod check;
mod memory;
mod repl;

use std::sync::Arc;

use praxis::Praxis;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::output::{Exit, describe};

/// The arguments of a tool that takes none.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Nothing {}

/// The fields of `T`, after `"success": true`.
#[derive(Serialize)]
struct Success<T> {
    success: bool,
    #[serde(flatten)]
    fields: T,
}

#[expect(clippy::unnecessary_wraps, reason = "every tool ends with this")]
fn success<T>(fields: T) -> anyhow::Result<Success<T>> {
    Ok(Success { success: true, fields })
}

/// Serves on standard input and output until the client closes them.
pub fn serve(praxis: Praxis) -> anyhow::Result<Exit> {
    let server = Server {
        praxis: Arc::new(praxis),
        tools: memory::tools().into_iter().chain(check::tools()).chain([repl::tool()]).collect(),
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ended = runtime.block_on(async {
        match server.serve(rmcp::transport::stdio()).await {
            Ok(running) => drop(running.waiting().await?),
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(Exit::Success)
    });
    // A check that is still running has nobody left to report to.
    runtime.shutdown_background();
    ended
}

struct Server {
    praxis: Arc<Praxis>,
    tools: Vec<Tool>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("praxis", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(Tool::listing).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = self.tools.iter().find(|tool| tool.name == request.name);
        let tool =
            tool.ok_or_else(|| ErrorData::invalid_params(format!("unknown tool `{}`", request.name), None))?;
        let (call, praxis) = (Arc::clone(&tool.call), Arc::clone(&self.praxis));
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let result = tokio::task::spawn_blocking(move || call(&praxis, arguments)).await;
        Ok(CallToolResponse::Complete(match result.unwrap_or_else(|panic| Err(panic.into())) {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => {
                let failure = json!({"success": false, "error": describe(&error)});
                CallToolResult::error(vec![ContentBlock::text(failure.to_string())])
            }
        }))
    }
}

/// A function that a client can call. Its result travels as JSON in a text block.
struct Tool {
    name: &'static str,
    description: &'static str,
    effect: Effect,
    schema: fn() -> Value,
    call: Arc<Call>,
}

type Call = dyn Fn(&Praxis, Value) -> anyhow::Result<String> + Send + Sync;

/// What a tool can do to the user's data, which clients use to decide when to ask first.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Reads,
    Adds,
    Changes,
}

impl Tool {
    /// The doc comments of `A`'s fields become the descriptions in the tool's schema.
    fn new<A: DeserializeOwned + JsonSchema + 'static, R: Serialize + 'static>(
        name: &'static str,
        description: &'static str,
        effect: Effect,
        run: fn(&Praxis, A) -> anyhow::Result<R>,
    ) -> Self {
        let call = move |praxis: &Praxis, arguments| {
            let arguments = serde_json::from_value(arguments).map_err(|error| {
                anyhow::anyhow!("invalid arguments: {}", praxis::with_nearest(&error.to_string()))
            })?;
            Ok(serde_json::to_string(&run(praxis, arguments)?)?)
        };
        Self { name, description, effect, schema: schema::<A>, call: Arc::new(call) }
    }

    fn listing(&self) -> rmcp::model::Tool {
        let mut schema = (self.schema)().as_object().cloned().unwrap_or_default();
        schema.retain(|key, _| !matches!(key.as_str(), "title" | "description"));
        let hints = ToolAnnotations::new().read_only(self.effect == Effect::Reads);
        rmcp::model::Tool::new(self.name, self.description, Arc::new(schema))
            .annotate(hints.destructive(self.effect == Effect::Changes))
    }
}

/// A schema without references, which some clients cannot follow.
fn schema<A: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<A>().to_value()
}
