//! Talks to MCP servers. Each has a task of its own, so a dead, slow or noisy one costs only
//! itself.

mod call;
mod connection;
mod content;
mod error;
mod listener;
pub mod oauth;
mod questions;
mod state;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use connection::Connection;
pub use error::RequestError;
pub use questions::User;
use rmcp::{Peer, RoleClient};
use serde_json::{Value, json};
pub use state::{McpEnv, Offering};
use state::{News, State};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::config::{Limits, McpServer};
use crate::conversation::Report;
use crate::effect::RemoteCall;
use crate::process::Surroundings;

/// The notice of a cancellation gets this long to go out before the connection closes.
const CANCELLING: Duration = Duration::from_millis(200);

/// This is the hub's handle on the task that runs one server.
struct Server {
    settings: McpServer,
    mcp_env: McpEnv,
    state: watch::Receiver<State>,
    /// When it was started. This is `None` once a turn has waited for the server.
    started: Option<Instant>,
    stop: CancellationToken,
    task: JoinHandle<()>,
}

impl Server {
    fn start(name: &str, settings: &McpServer, mcp_env: McpEnv, news: Arc<News>) -> Self {
        let (sender, state) = watch::channel(State::Connecting);
        let stop = CancellationToken::new();
        let connection = Connection {
            name: name.into(),
            settings: settings.clone(),
            mcp_env: mcp_env.clone(),
            state: sender,
            news,
        };
        let task = tokio::spawn(connection.run(stop.clone()));
        Self {
            settings: settings.clone(),
            mcp_env,
            state,
            started: Some(Instant::now()),
            stop,
            task,
        }
    }

    fn offering(&self) -> Option<Arc<Offering>> {
        match &*self.state.borrow() {
            State::Ready(offering) => Some(Arc::clone(offering)),
            State::Connecting | State::Failed(_) => None,
        }
    }
}

/// The hub holds all configured servers, and sends each request to the one that it names.
#[derive(Default)]
pub struct McpHub {
    servers: Mutex<BTreeMap<String, Server>>,
    news: Arc<News>,
    has_cancelled: AtomicBool,
}

impl McpHub {
    fn servers(&self) -> MutexGuard<'_, BTreeMap<String, Server>> {
        crate::lock(&self.servers)
    }

    /// Starts what is new or changed and stops what is gone. The rest is left alone, even if it has
    /// failed.
    pub fn follow(&self, wanted: &BTreeMap<String, McpServer>, mcp_env: impl Fn() -> McpEnv) {
        let mut servers = self.servers();
        for (_, server) in servers.extract_if(.., |name, server| {
            wanted.get(name) != Some(&server.settings)
        }) {
            server.stop.cancel();
            // Its tools are still on offer, until the agent hears of this.
            self.news.announce();
        }
        for (name, settings) in wanted {
            if !servers.contains_key(name) {
                servers.insert(
                    name.clone(),
                    Server::start(name, settings, mcp_env(), Arc::clone(&self.news)),
                );
            }
        }
    }

    /// Gives this hub a process of its own for a local server of `original`, in other surroundings,
    /// and waits for it. Returns false for a server that is reached by its address.
    pub async fn start_twin(
        &self,
        original: &Self,
        name: &str,
        folder: PathBuf,
        surroundings: Surroundings,
    ) -> bool {
        let local = original
            .servers()
            .get(name)
            .filter(|server| server.settings.url.is_none())
            .map(|server| (server.settings.clone(), server.mcp_env.clone()));
        let Some((settings, mcp_env)) = local else {
            return false;
        };
        let mut state = {
            let mut servers = self.servers();
            let is_good = |twin: &Server| {
                twin.settings == settings && !matches!(*twin.state.borrow(), State::Failed(_))
            };
            let twin = match servers.remove(name) {
                Some(twin) if is_good(&twin) => twin,
                outdated => {
                    outdated.inspect(|twin| twin.stop.cancel());
                    let mcp_env = McpEnv {
                        project: folder,
                        surroundings,
                        ..mcp_env
                    };
                    Server::start(name, &settings, mcp_env, Arc::clone(&self.news))
                }
            };
            servers.entry(name.into()).or_insert(twin).state.clone()
        };
        // A failure is reported by the server's own task, and then by the call.
        let _ = state
            .wait_for(|state| !matches!(state, State::Connecting))
            .await;
        true
    }

    /// Drops the named server, or else all that have failed, so that the next [`Self::follow`]
    /// starts them again.
    pub fn forget(&self, name: Option<&str>) {
        let is_meant = |known: &String, server: &mut Server| match name {
            Some(name) => name == known,
            None => matches!(*server.state.borrow(), State::Failed(_)),
        };
        for (_, server) in self.servers().extract_if(.., is_meant) {
            server.stop.cancel();
        }
    }

    /// Waits for each new server until `grace` after its start, and names those that it gave up on.
    pub async fn settle(&self, grace: Duration) -> Vec<String> {
        let mut waits = Vec::new();
        for (name, server) in self.servers().iter_mut() {
            if let Some(started) = server.started.take() {
                waits.push((name.clone(), server.state.clone(), started + grace));
            }
        }
        let mut late = Vec::new();
        for (name, mut state, deadline) in waits {
            let settled = state.wait_for(|state| !matches!(state, State::Connecting));
            if tokio::time::timeout_at(deadline, settled).await.is_err() {
                late.push(name);
            }
        }
        late
    }

    pub async fn close(&self) {
        if self.has_cancelled.load(Ordering::Relaxed) {
            tokio::time::sleep(CANCELLING).await;
        }
        let servers = std::mem::take(&mut *self.servers());
        for server in servers.values() {
            server.stop.cancel();
        }
        futures_util::future::join_all(servers.into_values().map(|server| server.task)).await;
    }

    /// Returns whether an offering has changed since this was last asked.
    pub fn take_news(&self) -> bool {
        self.news.take()
    }

    pub async fn news(&self) {
        self.news.wait().await;
    }

    pub fn offerings(&self) -> Vec<(String, Arc<Offering>)> {
        self.servers()
            .iter()
            .filter_map(|(name, server)| Some((name.clone(), server.offering()?)))
            .collect()
    }

    pub fn describe(&self) -> String {
        let servers = self.servers();
        if servers.is_empty() {
            return "No MCP server is configured.".into();
        }
        let lines = servers
            .iter()
            .map(|(name, server)| format!("{name}: {}", *server.state.borrow()));
        lines.collect::<Vec<_>>().join("\n")
    }

    fn offering_of(&self, server: &str) -> Result<Arc<Offering>, RequestError> {
        self.servers()
            .get(server)
            .and_then(Server::offering)
            .ok_or_else(|| RequestError::NotConnected {
                server: server.into(),
            })
    }

    async fn ask<P: serde::de::DeserializeOwned, R: serde::Serialize>(
        &self,
        server: &str,
        parameters: Value,
        limits: &Limits,
        send: impl AsyncFnOnce(&Peer<RoleClient>, P) -> Result<R, rmcp::ServiceError>,
    ) -> Result<Value, RequestError> {
        let offering = self.offering_of(server)?;
        let sent = send(&offering.peer, serde_json::from_value(parameters)?);
        match tokio::time::timeout(limits.command(), sent).await {
            Ok(Ok(answer)) => Ok(json!(answer)),
            Ok(Err(error)) => Err(RequestError::of_service(server, &error)),
            Err(_) => Err(RequestError::TimedOut {
                server: server.into(),
                limit: limits.command(),
            }),
        }
    }

    pub async fn call(
        &self,
        call: &RemoteCall,
        limits: &Limits,
        stop: &CancellationToken,
        user: &User<'_>,
    ) -> Report {
        let asked = async {
            call::run(
                call,
                &*self.offering_of(&call.server)?,
                limits.command(),
                user,
            )
            .await
        };
        let Some(answer) = stop.run_until_cancelled(asked).await else {
            self.has_cancelled.store(true, Ordering::Relaxed);
            return Report::interrupted("The user stopped it. Its outcome is unknown.");
        };
        match answer {
            Ok(result) => content::report(
                &result,
                result["content"].as_array().into_iter().flatten(),
                limits,
            ),
            Err(error) => {
                self.has_cancelled.fetch_or(
                    matches!(error, RequestError::TimedOut { .. }),
                    Ordering::Relaxed,
                );
                Report::failed(error)
            }
        }
    }

    pub async fn resource(
        &self,
        server: &str,
        uri: &str,
        limits: &Limits,
    ) -> Result<Report, RequestError> {
        let result = self
            .ask(server, json!({ "uri": uri }), limits, async |peer, read| {
                peer.read_resource(read).await
            })
            .await?;
        Ok(content::report(
            &result,
            result["contents"].as_array().into_iter().flatten(),
            limits,
        ))
    }

    pub async fn prompt(
        &self,
        server: &str,
        name: &str,
        arguments: Value,
        limits: &Limits,
    ) -> Result<Report, RequestError> {
        let parameters = json!({ "name": name, "arguments": arguments });
        let result = self
            .ask(server, parameters, limits, async |peer, get| {
                peer.get_prompt(get).await
            })
            .await?;
        let blocks = result["messages"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|message| &message["content"]);
        Ok(content::report(&result, blocks, limits))
    }
}
