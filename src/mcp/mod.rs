//! MCP servers. Each has a task of its own, so a dead, slow or noisy one costs only itself.

mod connection;
mod content;
pub mod oauth;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rmcp::{Peer, RoleClient};
use serde_json::{Value, json};
use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::config::{Folders, Limits, McpServer};
use crate::conversation::{Report, ToolSpec};
use crate::text::{count, excerpt};

/// A turn waits for a server only this long after it was started.
const GRACE: Duration = Duration::from_secs(5);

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
pub struct Ground {
    pub folders: Folders,
    pub project: PathBuf,
    pub limits: Limits,
    pub hidden_variables: Vec<String>,
    pub warn: Arc<dyn Fn(String) + Send + Sync>,
}

struct Server {
    settings: McpServer,
    state: watch::Receiver<State>,
    started: Instant,
    stop: CancellationToken,
    task: JoinHandle<()>,
}

#[derive(Default)]
struct News {
    unread: AtomicBool,
    arrived: Notify,
}

#[derive(Default)]
pub struct Hub {
    servers: Mutex<BTreeMap<String, Server>>,
    news: Arc<News>,
}

impl Hub {
    fn servers(&self) -> MutexGuard<'_, BTreeMap<String, Server>> {
        self.servers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts what is new or changed and stops what is gone. The rest is left alone, even if it has failed.
    pub fn follow(&self, wanted: &BTreeMap<String, McpServer>, ground: impl Fn() -> Ground) {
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
                    ground: ground(),
                    report,
                    news: Arc::clone(&self.news),
                };
                Server {
                    settings: settings.clone(),
                    state,
                    started: Instant::now(),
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

    pub async fn settle(&self) {
        let waits: Vec<_> =
            self.servers().values().map(|server| (server.state.clone(), server.started + GRACE)).collect();
        for (mut state, deadline) in waits {
            let _ =
                tokio::time::timeout_at(deadline, state.wait_for(|state| !matches!(state, State::Connecting))).await;
        }
    }

    pub async fn close(&self) {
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

    pub async fn call(&self, server: &str, tool: &str, arguments: &Value, limits: &Limits) -> Report {
        let answer = self
            .ask(server, json!({ "name": tool, "arguments": arguments }), limits, async |peer, call| {
                peer.call_tool(call).await
            })
            .await;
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
