//! MCP servers. Each has a task of its own, so a dead, slow or noisy one costs only itself.

mod connection;
mod content;
pub mod oauth;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use rmcp::{Peer, RoleClient};
use serde_json::{Value, json};
use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::config::{Folders, Limits, McpServer};
use crate::conversation::effect::RemoteCall;
use crate::conversation::{Report, ToolSpec};
use crate::text::{count, excerpt};

/// A turn waits for a server only this long after it was started.
const GRACE: Duration = Duration::from_secs(5);
/// For the notice of a cancellation to get out before the connection closes.
const CANCELLING: Duration = Duration::from_millis(200);

/// What a server offers.
pub struct Offering {
    peer: Peer<RoleClient>,
    pub tools: Vec<ToolSpec>,
    /// Each with its description and the names of its arguments.
    pub prompts: Vec<(String, String, Vec<String>)>,
    pub resources: Vec<String>,
}

#[derive(Clone)]
enum State {
    Connecting,
    Ready(Arc<Offering>),
    Failed(String),
}

/// What every server is started with.
#[derive(Clone)]
pub struct McpEnv {
    pub folders: Folders,
    pub project: PathBuf,
    pub limits: Limits,
    pub hidden_variables: Vec<String>,
    pub warn: Arc<dyn Fn(String) + Send + Sync>,
}

struct Server {
    settings: McpServer,
    state: watch::Receiver<State>,
    /// Its end, until a turn has waited for it.
    grace: Option<Instant>,
    stop: CancellationToken,
    task: JoinHandle<()>,
}

#[derive(Default)]
struct News {
    unread: AtomicBool,
    arrived: Notify,
}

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

    /// Starts what is new or changed and stops what is gone. The rest is left alone, even if it has failed.
    pub fn follow(&self, wanted: &BTreeMap<String, McpServer>, mcp_env: impl Fn() -> McpEnv) {
        let mut servers = self.servers();
        servers
            .extract_if(.., |name, server| wanted.get(name) != Some(&server.settings))
            .for_each(|(_, server)| server.stop.cancel());
        for (name, settings) in wanted {
            servers.entry(name.clone()).or_insert_with(|| {
                let ((report, state), stop) = (watch::channel(State::Connecting), CancellationToken::new());
                let link = connection::Link {
                    name: name.clone(),
                    settings: settings.clone(),
                    mcp_env: mcp_env(),
                    report,
                    news: Arc::clone(&self.news),
                };
                Server {
                    settings: settings.clone(),
                    state,
                    grace: Some(Instant::now() + GRACE),
                    task: tokio::spawn(link.run(stop.clone())),
                    stop,
                }
            });
        }
    }

    /// So that the next [`Self::follow`] starts it again: this one, or else all that have failed.
    pub fn forget(&self, name: Option<&str>) {
        let doomed = |known: &String, server: &mut Server| {
            name.map_or(matches!(*server.state.borrow(), State::Failed(_)), |name| name == known)
        };
        self.servers().extract_if(.., doomed).for_each(|(_, server)| server.stop.cancel());
    }

    /// Waits for the servers that are in their time of grace, and names those that it gave up on.
    pub async fn settle(&self) -> Vec<String> {
        let take =
            |(name, server): (&String, &mut Server)| Some((name.clone(), server.state.clone(), server.grace.take()?));
        let (waits, mut late): (Vec<_>, _) = (self.servers().iter_mut().filter_map(take).collect(), Vec::new());
        for (name, mut state, deadline) in waits {
            let settled = state.wait_for(|state| !matches!(state, State::Connecting));
            late.extend(tokio::time::timeout_at(deadline, settled).await.is_err().then_some(name));
        }
        late
    }

    pub async fn close(&self) {
        if self.has_cancelled.load(Ordering::Relaxed) {
            tokio::time::sleep(CANCELLING).await;
        }
        let servers = std::mem::take(&mut *self.servers());
        servers.values().for_each(|server| server.stop.cancel());
        futures_util::future::join_all(servers.into_values().map(|server| server.task)).await;
    }

    /// Whether an offering has changed since this was last asked.
    pub fn take_news(&self) -> bool {
        self.news.unread.swap(false, Ordering::Relaxed)
    }

    pub async fn news(&self) {
        self.news.arrived.notified().await;
    }

    pub fn offerings(&self) -> Vec<(String, Arc<Offering>)> {
        let ready = |(name, server): (&String, &Server)| {
            if let State::Ready(offering) = &*server.state.borrow() {
                Some((name.clone(), Arc::clone(offering)))
            } else {
                None
            }
        };
        self.servers().iter().filter_map(ready).collect()
    }

    pub fn describe(&self) -> String {
        let line = |(name, server): (&String, &Server)| match &*server.state.borrow() {
            State::Connecting => format!("{name}: connecting"),
            State::Failed(why) => format!("{name}: not connected, because {why}"),
            State::Ready(has) => format!(
                "{name}: {}, {}, {}",
                count(has.tools.len(), "tool"),
                count(has.prompts.len(), "prompt"),
                count(has.resources.len(), "resource")
            ),
        };
        Some(self.servers().iter().map(line).collect::<Vec<_>>().join("\n"))
            .filter(|lines| !lines.is_empty())
            .unwrap_or("No MCP server is configured.".into())
    }

    /// Dropping the future cancels the request at the server.
    async fn ask<P: serde::de::DeserializeOwned, R: serde::Serialize>(
        &self,
        server: &str,
        parameters: Value,
        limits: &Limits,
        send: impl AsyncFnOnce(&Peer<RoleClient>, P) -> Result<R, rmcp::ServiceError>,
    ) -> Result<Value, String> {
        let (_, offering) = self
            .offerings()
            .into_iter()
            .find(|(name, _)| name == server)
            .ok_or_else(|| format!("the MCP server {server} is not connected"))?;
        let sent = send(&offering.peer, serde_json::from_value(parameters).map_err(|error| error.to_string())?);
        let late = |_| {
            format!(
                "the MCP server {server} gave no answer in {} s (limits.command_seconds)",
                limits.command().as_secs()
            )
        };
        let answer = tokio::time::timeout(limits.command(), sent).await.map_err(late)?;
        answer
            .map(|answer| json!(answer))
            .map_err(|error| format!("the MCP server {server} failed: {}", excerpt(&error.to_string(), 600)))
    }

    pub async fn call(&self, call: &RemoteCall, limits: &Limits, stop: &CancellationToken) -> Report {
        let parameters = json!({ "name": call.tool, "arguments": call.arguments });
        let asked = self.ask(&call.server, parameters, limits, async |peer, call| peer.call_tool(call).await);
        let Some(answer) = stop.run_until_cancelled(asked).await else {
            self.has_cancelled.store(true, Ordering::Relaxed);
            return Report::interrupted("The user stopped it. Its outcome is unknown.");
        };
        answer.map_or_else(Report::failed, |result| {
            content::report(&result, result["content"].as_array().into_iter().flatten(), limits)
        })
    }

    pub async fn resource(&self, server: &str, uri: &str, limits: &Limits) -> Result<Report, String> {
        let result =
            self.ask(server, json!({ "uri": uri }), limits, async |peer, read| peer.read_resource(read).await).await?;
        Ok(content::report(&result, result["contents"].as_array().into_iter().flatten(), limits))
    }

    pub async fn prompt(&self, server: &str, name: &str, arguments: Value, limits: &Limits) -> Result<Report, String> {
        let result = self
            .ask(server, json!({ "name": name, "arguments": arguments }), limits, async |peer, get| {
                peer.get_prompt(get).await
            })
            .await?;
        Ok(content::report(
            &result,
            result["messages"].as_array().into_iter().flatten().map(|message| &message["content"]),
            limits,
        ))
    }
}
