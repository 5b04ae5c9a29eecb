//! An MCP server on standard input and output, with the read-only tools of the original unslop. Their names, arguments
//! and results keep the original's form; what they say comes from the same code as the command line's.

mod inspect;
mod plans;

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use rmcp::handler::server::common::schema_for_type;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::freshness::Survey;
use crate::project::Project;

/// The folder that a call is about.
#[derive(Deserialize, JsonSchema)]
struct Place {
    /// A folder in the project. Default: the server's working directory.
    #[serde(default)]
    cwd: PathBuf,
}

fn resolved(folder: &Path) -> Result<PathBuf> {
    let found = Path::new(".").join(folder).canonicalize().ok().filter(|path| path.is_dir());
    found.with_context(|| format!("{} is not a folder", folder.display()))
}

impl Place {
    fn folder(&self) -> Result<PathBuf> {
        resolved(&self.cwd)
    }

    fn project(&self) -> Result<Project> {
        Project::require(&self.folder()?)
    }

    fn survey(&self) -> Result<Survey> {
        Survey::of_working_tree(&self.project()?)
    }
}

struct Offer {
    tool: Tool,
    call: Box<dyn Fn(Value) -> Result<Value> + Send + Sync>,
}

fn offer<Input: DeserializeOwned + JsonSchema + 'static>(
    name: &str,
    description: &'static str,
    answer: fn(Input) -> Result<Value>,
) -> Offer {
    let tool = Tool::new(format!("prunejuice_{name}"), description, schema_for_type::<Input>());
    Offer {
        tool: tool.with_annotations(ToolAnnotations::new().read_only(true).open_world(false)),
        call: Box::new(move |input| answer(serde_json::from_value(input).context("the arguments are wrong")?)),
    }
}

struct Server(Vec<Offer>);

impl Server {
    fn new() -> Self {
        Self(vec![
            offer(
                "check_freshness",
                "The state of every managed file, with its cause and its fix.",
                inspect::freshness,
            ),
            offer("build_order", "Every spec, each after those that it depends on.", inspect::build_order),
            offer("resolve_deps", "All that one spec depends on, in build order.", inspect::dependencies),
            offer("ripple_check", "The specs and files that a change to some specs reaches.", inspect::ripple),
            offer("deep_sync_plan", "What `/unslop:sync FILE --deep` would build.", plans::deep),
            offer(
                "bulk_sync_plan",
                "What `/unslop:sync` would build, in batches that can go side by side.",
                plans::bulk,
            ),
            offer("spec_diff", "Which `##` sections differ between two texts of a spec.", inspect::spec_diff),
            offer(
                "discover_files",
                "The source files in a folder, without tests and ignored files.",
                inspect::discover,
            ),
        ])
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.0.iter().map(|offer| offer.tool.clone()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let offer = self.0.iter().find(|offer| offer.tool.name == request.name);
        let offer =
            offer.ok_or_else(|| ErrorData::invalid_params(format!("there is no tool {}", request.name), None))?;
        let result = match (offer.call)(request.arguments.unwrap_or_default().into()) {
            Ok(answer) => CallToolResult::success(vec![ContentBlock::text(answer.to_string())]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))]),
        };
        Ok(result.into())
    }
}

/// Serves until the client closes the input.
pub fn serve() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        match Server::new().serve(rmcp::transport::stdio()).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            started => Ok(started?.waiting().await.map(drop)?),
        }
    });
    // A read of the input may still be pending, and cannot be cancelled.
    runtime.shutdown_background();
    served
}
