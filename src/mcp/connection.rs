//! Runs the connection to one server, from its start to its end.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use rmcp::model::{ProtocolVersion, SubscriptionFilter};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::StreamableHttpClientTransport as Http;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::auth::{AuthClient, AuthError};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig as HttpConfig;
use rmcp::{Peer, RoleClient};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::error::needs_sign_in;
use super::listener::Listener;
use super::oauth;
use super::state::{McpEnv, News, Offering, State};
use crate::config::{ExpandError, McpServer};
use crate::conversation::ToolSpec;
use crate::files::expand_home;
use crate::process::Daemon;
use crate::text::visible::invisible_hint;
use crate::text::{cause, excerpt, head};

const START_TIME: Duration = Duration::from_secs(60);
/// A server that says again and again that its lists have changed is asked no more often than this.
const RELIST_PAUSE: Duration = Duration::from_millis(200);
/// A tool's description, and a server's instructions, are cut at this.
const MAX_TEXT_BYTES: usize = 4000;
const RELIST_ATTEMPTS: u32 = 3;
/// At the end, a server gets this long to hear of it, and as long again to save its work.
const GOODBYE_TIME: Duration = Duration::from_secs(1);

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
    #[error(
        "it seems to use the SSE transport, which MCP has replaced and redraft does not speak; use \
         its Streamable HTTP address, which often ends in /mcp"
    )]
    Sse,
    #[error("it did not start: {0}")]
    Handshake(Box<ClientInitializeError>),
    #[error("its cwd, {0}, is no folder")]
    NoFolder(String),
    #[error("it needs a `command` or a `url`")]
    NothingToStart,
    #[error("\"{program}\" cannot be started: {}{}", cause(.error), invisible_hint(.program))]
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
        let listener = Listener::default();
        let served = match stop
            .run_until_cancelled(self.start(&listener, &mut daemon))
            .await
        {
            Some(Ok(service)) => self.serve(service, &listener, &stop).await,
            Some(Err(error)) => Err(error),
            // It has never answered, so it has no work to save.
            None => {
                if let Some(daemon) = daemon {
                    daemon.stop(Duration::ZERO).await;
                }
                return;
            }
        };
        if let Err(error) = &served {
            self.report_failure(error, daemon.as_ref());
        }
        if let Some(daemon) = daemon {
            daemon.stop(GOODBYE_TIME).await;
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

    async fn start(
        &self,
        listener: &Listener,
        daemon: &mut Option<Daemon>,
    ) -> Result<Service, ConnectError> {
        let either = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        };
        let mut connected = timeout(START_TIME, self.connect(listener, either, daemon)).await?;
        // Some older servers end at a first message that is not the handshake.
        if connected.is_err() && daemon.is_some() {
            connected = timeout(
                START_TIME,
                self.connect(listener, ClientLifecycleMode::Initialize, daemon),
            )
            .await?;
        }
        connected
    }

    /// Keeps the lists up to date until it is stopped. Then it closes the server's input, or ends
    /// the HTTP session.
    async fn serve(
        &self,
        service: Service,
        listener: &Listener,
        stop: &CancellationToken,
    ) -> Result<(), ConnectError> {
        let peer = service.peer().clone();
        let closer = service.cancellation_token();
        let mut ended = std::pin::pin!(service.waiting());
        let served = tokio::select! {
        _ = &mut ended => return Err(ConnectError::Ended),
        Err(error) = self.follow_lists(&peer, listener) => Err(error),
        never = subscribe(&peer, listener) => match never {},
        () = stop.cancelled() => Ok(()),
        };
        closer.cancel();
        let _ = timeout(GOODBYE_TIME, ended).await;
        served
    }

    /// Publishes what the server offers, now and after each change. If a later list fails, the one
    /// before it stays in use.
    async fn follow_lists(
        &self,
        peer: &Peer<RoleClient>,
        listener: &Listener,
    ) -> Result<Infallible, ConnectError> {
        self.publish_lists(peer, listener).await?;
        loop {
            let changes = listener.next_change().await;
            for attempt in 1..=RELIST_ATTEMPTS {
                match self.publish_lists(peer, listener).await {
                    Ok(()) => break,
                    Err(error) => {
                        tracing::warn!(self.name, attempt, %error, "a server's lists are out of date")
                    }
                }
                tokio::time::sleep(RELIST_PAUSE).await;
            }
            listener.note_listed(changes);
            tokio::time::sleep(RELIST_PAUSE).await;
        }
    }

    async fn publish_lists(
        &self,
        peer: &Peer<RoleClient>,
        listener: &Listener,
    ) -> Result<(), ConnectError> {
        let offering = timeout(START_TIME, list(peer, listener))
            .await?
            .map_err(ConnectError::Listing)?;
        self.publish(State::Ready(Arc::new(offering)));
        Ok(())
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
            .map(|word| self.settings.expand(word))
            .collect::<Result<Vec<_>, _>>()?;
        let mut variables = Vec::from_iter(self.settings.env_from_file.clone());
        for (name, value) in &self.settings.env {
            variables.push((name.clone(), self.settings.expand(value)?));
        }
        let program = command.first().ok_or(ConnectError::NothingToStart)?;
        let (started, output, input) = Daemon::spawn(
            &command,
            &self.folder()?,
            &self.mcp_env.hidden_variables,
            variables,
            &self.mcp_env.surroundings,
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

    fn folder(&self) -> Result<PathBuf, ConnectError> {
        let Some(cwd) = &self.settings.cwd else {
            return Ok(self.mcp_env.project.clone());
        };
        let cwd = self.settings.expand(cwd)?;
        let folder = expand_home(&self.mcp_env.surroundings.respell(&cwd).to_string_lossy());
        let folder = self.mcp_env.project.join(folder);
        if folder.is_dir() {
            Ok(folder)
        } else {
            Err(ConnectError::NoFolder(cwd))
        }
    }

    async fn connect_http(
        &self,
        url: &str,
        listener: Listener,
        lifecycle: ClientLifecycleMode,
    ) -> Result<Service, ConnectError> {
        let limits = &self.mcp_env.limits;
        let url = oauth::address(&self.settings.expand(url)?)?;
        let headers = self.headers()?;
        let client = crate::net::client(&url, limits.connect())
            .default_headers(headers)
            .redirect(crate::net::within_origin())
            .build()?;
        let config = HttpConfig::with_uri(url.as_str())
            .max_sse_event_size(limits.file_bytes())
            .max_json_response_size(limits.file_bytes());
        let secret = oauth::client_secret(&self.settings)?;
        let served = match oauth::signed_in(&url, secret, &self.mcp_env.folders).await? {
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
                HeaderValue::try_from(self.settings.expand(value)?),
            ) else {
                return Err(ConnectError::Header(name.clone()));
            };
            headers.append(header, value);
        }
        Ok(headers)
    }

    fn handshake_error(&self, error: ClientInitializeError) -> ConnectError {
        if error.is_authorization_required() || needs_sign_in(&error) {
            ConnectError::NeedsSignIn(self.name.clone())
        } else if self.settings.seems_to_use_sse() {
            ConnectError::Sse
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
            listener.note_change();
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

async fn list(
    peer: &Peer<RoleClient>,
    listener: &Listener,
) -> Result<Offering, rmcp::ServiceError> {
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
        listener: listener.clone(),
        instructions: peer
            .peer_info()
            .and_then(|info| Some(head(info.instructions.as_ref()?.trim(), MAX_TEXT_BYTES).into())),
        tools: tools.into_iter().map(tool_spec).collect(),
        prompts: prompts.into_iter().map(prompt_entry).collect(),
        resources: resources.into_iter().map(|resource| resource.uri).collect(),
    })
}

fn tool_spec(tool: rmcp::model::Tool) -> ToolSpec {
    ToolSpec {
        name: tool.name.into(),
        description: head(&tool.description.unwrap_or_default(), MAX_TEXT_BYTES).into(),
        parameters: (*tool.input_schema).clone().into(),
        text_grammar: None,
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
