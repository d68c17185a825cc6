//! One server, from its start to its end.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ProtocolVersion, SubscriptionFilter};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService,
};
use rmcp::transport::StreamableHttpClientTransport as Http;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig as HttpConfig;
use rmcp::{ClientHandler, Peer, RoleClient};
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use super::{McpEnv, News, Offering, State, oauth};
use crate::config::{McpServer, expand};
use crate::conversation::ToolSpec;
use crate::process::Daemon;
use crate::text::{cause, excerpt};

const START_TIME: Duration = Duration::from_secs(60);
/// A server that says again and again that its lists have changed is asked no more often than this.
const RELIST_PAUSE: Duration = Duration::from_millis(200);

type Service = RunningService<RoleClient, Listener>;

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

pub struct Link {
    pub name: String,
    pub settings: McpServer,
    pub mcp_env: McpEnv,
    pub report: watch::Sender<State>,
    pub news: Arc<News>,
}

impl Link {
    pub async fn run(self, stop: CancellationToken) {
        let mut daemon = None;
        let Some(Err(why)) = stop.run_until_cancelled(self.serve(&mut daemon)).await else {
            return Daemon::end(daemon).await;
        };
        let last_words = daemon.as_ref().map(Daemon::last_words).filter(|words| !words.is_empty());
        let why = excerpt(&last_words.map_or_else(|| why.clone(), |words| format!("{why} (it said: {words})")), 500);
        (self.mcp_env.warn)(format!(
            "the MCP server {} is not connected, because {why}. /mcp reconnect tries again",
            self.name
        ));
        self.publish(State::Failed(why));
        Daemon::end(daemon).await;
    }

    fn publish(&self, state: State) {
        self.report.send_replace(state);
        self.news.unread.store(true, Ordering::Relaxed);
        self.news.arrived.notify_one();
    }

    async fn serve(&self, daemon: &mut Option<Daemon>) -> Result<std::convert::Infallible, String> {
        let (listener, late) = (Listener::default(), |_| format!("it gave no answer in {} s", START_TIME.as_secs()));
        let either =
            ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::LATEST], legacy_version: None };
        let service =
            match tokio::time::timeout(START_TIME, self.connect(&listener, either, daemon)).await.map_err(late)? {
                // Some older servers end at a first message that is not the handshake.
                Err(_) if daemon.is_some() => {
                    tokio::time::timeout(START_TIME, self.connect(&listener, ClientLifecycleMode::Initialize, daemon))
                        .await
                        .map_err(late)?
                }
                connected => connected,
            }?;
        let peer = service.peer().clone();
        let follow = async {
            loop {
                let offering = tokio::time::timeout(START_TIME, list(&peer)).await.map_err(late)?;
                self.publish(State::Ready(Arc::new(
                    offering.map_err(|error| format!("its tools cannot be listed: {error}"))?,
                )));
                tokio::time::sleep(RELIST_PAUSE).await;
                listener.0.notified().await;
            }
        };
        tokio::select! {
            _ = service.waiting() => Err("it has ended".into()),
            failed = follow => failed,
            never = subscribe(&peer, &listener) => match never {},
        }
    }

    async fn connect(
        &self,
        listener: &Listener,
        lifecycle: ClientLifecycleMode,
        daemon: &mut Option<Daemon>,
    ) -> Result<Service, String> {
        let (McpServer { command, env, url, headers, .. }, mcp_env, listener) =
            (&self.settings, &self.mcp_env, listener.clone());
        let failed = |error: ClientInitializeError| match error.is_authorization_required() {
            true => format!("it wants you to sign in: run `redraft mcp {}`", self.name),
            false => format!("it did not start: {error}"),
        };
        let Some(url) = url else {
            let command = command.iter().map(|word| expand(word)).collect::<Result<Vec<_>, _>>()?;
            let variables = env
                .iter()
                .map(|(name, value)| Ok((name.clone(), expand(value)?)))
                .collect::<Result<Vec<_>, String>>()?;
            let program = command.first().ok_or("it needs a `command` or a `url`")?;
            let started = Daemon::spawn(&command, &mcp_env.project, &mcp_env.hidden_variables, variables);
            let (started, output, input) =
                started.map_err(|error| format!("{program} cannot be started: {}", cause(&error)))?;
            *daemon = Some(started);
            let transport =
                AsyncRwTransport::new_client(output, input).with_max_line_length(mcp_env.limits.file_bytes());
            return listener.serve_with_lifecycle(transport, lifecycle).await.map_err(failed);
        };
        let url = oauth::address(url)?;
        let header = |(name, value): (&String, &String)| {
            let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(expand(value)?).ok());
            parsed.ok_or_else(|| format!("its header \"{name}\" has a character that no header may"))
        };
        let headers = headers.iter().map(header).collect::<Result<_, _>>()?;
        let client = crate::net::client(&url, mcp_env.limits.connect())
            .default_headers(headers)
            .build()
            .map_err(|error| error.to_string())?;
        let config = HttpConfig::with_uri(url.as_str())
            .max_sse_event_size(mcp_env.limits.file_bytes())
            .max_json_response_size(mcp_env.limits.file_bytes());
        match oauth::signed_in(&url, &mcp_env.folders).await? {
            Some(manager) => listener
                .serve_with_lifecycle(Http::with_client(AuthClient::new(client, manager), config), lifecycle)
                .await
                .map_err(failed),
            None => listener.serve_with_lifecycle(Http::with_client(client, config), lifecycle).await.map_err(failed),
        }
    }
}

/// Since the 2026 revision, a server tells of changes only when it is asked to.
async fn subscribe(peer: &Peer<RoleClient>, listener: &Listener) -> std::convert::Infallible {
    let is_current = peer.peer_info().is_some_and(|info| info.protocol_version == ProtocolVersion::LATEST);
    let changes =
        SubscriptionFilter::builder().tools_list_changed().prompts_list_changed().resources_list_changed().build();
    if is_current && let Ok(mut subscription) = peer.listen(changes).await {
        while let Ok(Some(_)) = subscription.next().await {
            listener.0.notify_one();
        }
    }
    std::future::pending().await
}

/// A server is worth having for its tools alone, so its other lists may fail, and are not waited for long.
async fn optional<T, E>(is_offered: bool, list: impl Future<Output = Result<Vec<T>, E>>) -> Vec<T> {
    const TIME: Duration = Duration::from_secs(3);
    if is_offered && let Ok(Ok(listed)) = tokio::time::timeout(TIME, list).await { listed } else { Vec::new() }
}

async fn list(peer: &Peer<RoleClient>) -> Result<Offering, rmcp::ServiceError> {
    let can = peer.peer_info().map(|info| info.capabilities.clone()).unwrap_or_default();
    let tools = if can.tools.is_some() { peer.list_all_tools().await? } else { Vec::new() };
    let (prompts, resources) = tokio::join!(
        optional(can.prompts.is_some(), peer.list_all_prompts()),
        optional(can.resources.is_some(), peer.list_all_resources())
    );
    let tool = |tool: rmcp::model::Tool| ToolSpec {
        name: tool.name.into(),
        description: crate::text::head(&tool.description.unwrap_or_default(), 4000).into(),
        parameters: (*tool.input_schema).clone().into(),
    };
    let prompt = |prompt: rmcp::model::Prompt| {
        (
            prompt.name,
            prompt.description.unwrap_or_default(),
            prompt.arguments.into_iter().flatten().map(|argument| argument.name).collect(),
        )
    };
    Ok(Offering {
        peer: peer.clone(),
        tools: tools.into_iter().map(tool).collect(),
        prompts: prompts.into_iter().map(prompt).collect(),
        resources: resources.into_iter().map(|resource| resource.uri).collect(),
    })
}
