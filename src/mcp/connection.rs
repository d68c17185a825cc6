//! Runs the connection to one server, from its start to its end.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use rmcp::model::{ProtocolVersion, SubscriptionFilter};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext,
    RunningService,
};
use rmcp::transport::StreamableHttpClientTransport as Http;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::auth::{AuthClient, AuthError};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig as HttpConfig;
use rmcp::{ClientHandler, Peer, RoleClient};
use tokio::sync::{Notify, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::oauth;
use super::state::{McpEnv, News, Offering, State};
use crate::config::{ExpandError, McpServer, expand};
use crate::conversation::ToolSpec;
use crate::process::Daemon;
use crate::text::{cause, excerpt};

const START_TIME: Duration = Duration::from_secs(60);
/// A server that says again and again that its lists have changed is asked no more often than this.
const RELIST_PAUSE: Duration = Duration::from_millis(200);

/// This says why a server is not connected. Each message reads on from "because".
#[derive(Debug, thiserror::Error)]
enum ConnectError {
    #[error("it gave no answer in {} s", START_TIME.as_secs())]
    TimedOut(#[from] tokio::time::error::Elapsed),
    #[error("it has ended")]
    Ended,
    #[error("its tools cannot be listed: {0}")]
    Listing(rmcp::ServiceError),
    #[error("it wants you to sign in: run `redraft mcp {0}`")]
    NeedsSignIn(String),
    #[error("it did not start: {0}")]
    Handshake(Box<ClientInitializeError>),
    #[error("it needs a `command` or a `url`")]
    NothingToStart,
    #[error("{program} cannot be started: {}", cause(.error))]
    Spawn {
        program: String,
        error: std::io::Error,
    },
    #[error("its header \"{0}\" has a character that no header may")]
    Header(String),
    #[error("its stored sign-in cannot be used ({0}); sign in again with `redraft mcp`")]
    StoredSignIn(#[from] AuthError),
    #[error(transparent)]
    Variable(#[from] ExpandError),
    #[error(transparent)]
    Address(#[from] oauth::AddressError),
    #[error(transparent)]
    Client(#[from] reqwest::Error),
}

/// A service is an open connection, which ends when it is dropped.
type Service = RunningService<RoleClient, Listener>;

/// A listener wakes the connection when the server says that one of its lists has changed.
#[derive(Clone, Default)]
struct Listener(Arc<Notify>);

impl ClientHandler for Listener {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }

    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }
}

/// A connection starts one server and keeps its published state up to date.
pub struct Connection {
    pub name: String,
    pub settings: McpServer,
    pub mcp_env: McpEnv,
    pub state: watch::Sender<State>,
    pub news: Arc<News>,
}

impl Connection {
    pub async fn run(self, stop: CancellationToken) {
        let mut daemon = None;
        if let Some(Err(error)) = stop.run_until_cancelled(self.serve(&mut daemon)).await {
            self.report_failure(&error, daemon.as_ref());
        }
        if let Some(daemon) = daemon {
            daemon.stop().await;
        }
    }

    fn report_failure(&self, error: &ConnectError, daemon: Option<&Daemon>) {
        let stderr = daemon.map(Daemon::stderr_tail).unwrap_or_default();
        let why = if stderr.is_empty() {
            error.to_string()
        } else {
            format!("{error} (it said: {stderr})")
        };
        let why = excerpt(&why, 500);
        (self.mcp_env.warn)(format!(
            "the MCP server {} is not connected, because {why}. /mcp reconnect tries again",
            self.name
        ));
        self.publish(State::Failed(why));
    }

    fn publish(&self, state: State) {
        self.state.send_replace(state);
        self.news.announce();
    }

    async fn serve(&self, daemon: &mut Option<Daemon>) -> Result<Infallible, ConnectError> {
        let listener = Listener::default();
        let either = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        };
        let mut connected = timeout(START_TIME, self.connect(&listener, either, daemon)).await?;
        // Some older servers end at a first message that is not the handshake.
        if connected.is_err() && daemon.is_some() {
            connected = timeout(
                START_TIME,
                self.connect(&listener, ClientLifecycleMode::Initialize, daemon),
            )
            .await?;
        }
        let service = connected?;
        let peer = service.peer().clone();
        tokio::select! {
            _ = service.waiting() => Err(ConnectError::Ended),
            failed = self.follow_lists(&peer, &listener) => failed,
            never = subscribe(&peer, &listener) => match never {},
        }
    }

    /// Publishes what the server offers, now and after each change.
    async fn follow_lists(
        &self,
        peer: &Peer<RoleClient>,
        listener: &Listener,
    ) -> Result<Infallible, ConnectError> {
        loop {
            let offering = timeout(START_TIME, list(peer))
                .await?
                .map_err(ConnectError::Listing)?;
            self.publish(State::Ready(Arc::new(offering)));
            tokio::time::sleep(RELIST_PAUSE).await;
            listener.0.notified().await;
        }
    }

    async fn connect(
        &self,
        listener: &Listener,
        lifecycle: ClientLifecycleMode,
        daemon: &mut Option<Daemon>,
    ) -> Result<Service, ConnectError> {
        match &self.settings.url {
            Some(url) => self.connect_http(url, listener.clone(), lifecycle).await,
            None => {
                self.connect_stdio(listener.clone(), lifecycle, daemon)
                    .await
            }
        }
    }

    async fn connect_stdio(
        &self,
        listener: Listener,
        lifecycle: ClientLifecycleMode,
        daemon: &mut Option<Daemon>,
    ) -> Result<Service, ConnectError> {
        let command = self
            .settings
            .command
            .iter()
            .map(|word| expand(word))
            .collect::<Result<Vec<_>, _>>()?;
        let mut variables = Vec::new();
        for (name, value) in &self.settings.env {
            variables.push((name.clone(), expand(value)?));
        }
        let program = command.first().ok_or(ConnectError::NothingToStart)?;
        let (started, output, input) = Daemon::spawn(
            &command,
            &self.mcp_env.project,
            &self.mcp_env.hidden_variables,
            variables,
        )
        .map_err(|error| ConnectError::Spawn {
            program: program.clone(),
            error,
        })?;
        *daemon = Some(started);
        let transport = AsyncRwTransport::new_client(output, input)
            .with_max_line_length(self.mcp_env.limits.file_bytes());
        listener
            .serve_with_lifecycle(transport, lifecycle)
            .await
            .map_err(|error| self.handshake_error(error))
    }

    async fn connect_http(
        &self,
        url: &str,
        listener: Listener,
        lifecycle: ClientLifecycleMode,
    ) -> Result<Service, ConnectError> {
        let limits = &self.mcp_env.limits;
        let url = oauth::address(url)?;
        let headers = self.headers()?;
        let client = crate::net::client(&url, limits.connect())
            .default_headers(headers)
            .build()?;
        let config = HttpConfig::with_uri(url.as_str())
            .max_sse_event_size(limits.file_bytes())
            .max_json_response_size(limits.file_bytes());
        let served = match oauth::signed_in(&url, &self.mcp_env.folders).await? {
            Some(manager) => {
                let transport = Http::with_client(AuthClient::new(client, manager), config);
                listener.serve_with_lifecycle(transport, lifecycle).await
            }
            None => {
                listener
                    .serve_with_lifecycle(Http::with_client(client, config), lifecycle)
                    .await
            }
        };
        served.map_err(|error| self.handshake_error(error))
    }

    fn headers(&self) -> Result<HeaderMap, ConnectError> {
        let mut headers = HeaderMap::new();
        for (name, value) in &self.settings.headers {
            let (Ok(header), Ok(value)) = (
                HeaderName::try_from(name),
                HeaderValue::try_from(expand(value)?),
            ) else {
                return Err(ConnectError::Header(name.clone()));
            };
            headers.append(header, value);
        }
        Ok(headers)
    }

    fn handshake_error(&self, error: ClientInitializeError) -> ConnectError {
        if error.is_authorization_required() {
            ConnectError::NeedsSignIn(self.name.clone())
        } else {
            ConnectError::Handshake(Box::new(error))
        }
    }
}

/// Since the 2026 revision, a server tells of changes only when it is asked to.
async fn subscribe(peer: &Peer<RoleClient>, listener: &Listener) -> Infallible {
    let is_current = peer
        .peer_info()
        .is_some_and(|info| info.protocol_version == ProtocolVersion::LATEST);
    let changes = SubscriptionFilter::builder()
        .tools_list_changed()
        .prompts_list_changed()
        .resources_list_changed()
        .build();
    if is_current && let Ok(mut subscription) = peer.listen(changes).await {
        while let Ok(Some(_)) = subscription.next().await {
            listener.0.notify_one();
        }
    }
    std::future::pending().await
}

/// A server is worth having for its tools alone, so its other lists may fail, and are not waited
/// for long.
async fn optional<C, T, E>(
    capability: Option<C>,
    list: impl Future<Output = Result<Vec<T>, E>>,
) -> Vec<T> {
    const TIME: Duration = Duration::from_secs(3);
    if capability.is_some()
        && let Ok(Ok(listed)) = timeout(TIME, list).await
    {
        listed
    } else {
        Vec::new()
    }
}

async fn list(peer: &Peer<RoleClient>) -> Result<Offering, rmcp::ServiceError> {
    let capabilities = peer
        .peer_info()
        .map(|info| info.capabilities.clone())
        .unwrap_or_default();
    let tools = if capabilities.tools.is_some() {
        peer.list_all_tools().await?
    } else {
        Vec::new()
    };
    let (prompts, resources) = tokio::join!(
        optional(capabilities.prompts, peer.list_all_prompts()),
        optional(capabilities.resources, peer.list_all_resources())
    );
    Ok(Offering {
        peer: peer.clone(),
        tools: tools.into_iter().map(tool_spec).collect(),
        prompts: prompts.into_iter().map(prompt_entry).collect(),
        resources: resources.into_iter().map(|resource| resource.uri).collect(),
    })
}

fn tool_spec(tool: rmcp::model::Tool) -> ToolSpec {
    ToolSpec {
        name: tool.name.into(),
        description: crate::text::head(&tool.description.unwrap_or_default(), 4000).into(),
        parameters: (*tool.input_schema).clone().into(),
    }
}

fn prompt_entry(prompt: rmcp::model::Prompt) -> (String, String, Vec<String>) {
    let arguments = prompt
        .arguments
        .into_iter()
        .flatten()
        .map(|argument| argument.name)
        .collect();
    (
        prompt.name,
        prompt.description.unwrap_or_default(),
        arguments,
    )
}
