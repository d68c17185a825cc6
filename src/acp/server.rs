//! Answers an editor's requests. Each of its sessions has an agent of its own.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    self as protocol, AgentCapabilities, CancelNotification, CloseSessionRequest,
    FileSystemCapabilities, Implementation, InitializeRequest, InitializeResponse,
    ListSessionsRequest, ListSessionsResponse, LoadSessionRequest, McpCapabilities,
    NewSessionRequest, NewSessionResponse, Notification, PromptCapabilities, PromptRequest,
    Request, RequestId, RequestPermissionResponse, Response, SessionCapabilities,
    SessionCloseCapabilities, SessionConfigOptionValue, SessionId, SessionInfo,
    SessionListCapabilities, SessionResumeCapabilities, SetSessionConfigOptionRequest,
    SetSessionConfigOptionResponse, SetSessionModeRequest, SetSessionModeResponse,
};
use clap::ValueEnum;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::buffers::Buffers;
use super::content::sendable;
use super::requests::{Requests, Waiter};
use super::rpc::{self, Incoming, RpcError};
use super::session::{EditorSession, Opening};
use crate::agent::{Event, Handle, Launch, Ready, Start};
use crate::config::{McpServer, Mode, mcp_file};
use crate::project::Project;
use crate::session::{Listing, SessionStore};

/// Something for the server to deal with.
pub enum Input {
    Line(Vec<u8>),
    /// An event has come from the agent of the session with this id.
    Agent(String, Box<Event>),
    Reload,
    End,
}

/// The editor's sessions.
pub struct Server {
    launch: Launch,
    inputs: Sender<Input>,
    sessions: HashMap<String, EditorSession>,
    requests: Requests,
    /// What the editor has offered to do with its buffers.
    files: FileSystemCapabilities,
}

impl Server {
    pub fn new(launch: Launch, inputs: Sender<Input>) -> Self {
        Self {
            launch,
            inputs,
            sessions: HashMap::new(),
            requests: Requests::default(),
            files: FileSystemCapabilities::default(),
        }
    }

    pub fn agents(&self) -> impl Iterator<Item = &Handle> {
        self.sessions.values().map(|session| &session.agent)
    }

    pub fn on_event(&mut self, id: &str, event: Event) {
        let has_closed = matches!(event, Event::Closed);
        if let Some(session) = self.sessions.get_mut(id) {
            session.on_event(event);
        }
        if has_closed {
            self.sessions.remove(id);
        }
    }

    pub fn on_message(&mut self, message: Incoming) {
        match message {
            Incoming::Request(Request { id, method, params }) => {
                match self.on_request(&method, params.unwrap_or_default(), id.clone()) {
                    Ok(Some(result)) => rpc::reply(id, result),
                    Ok(None) => {}
                    Err(error) => rpc::refuse(id, &error),
                }
            }
            Incoming::Notification(Notification { method, params, .. }) => {
                // A notification gets no answer, even if it is wrong.
                let _ = self.on_request(&method, params.unwrap_or_default(), RequestId::Null);
            }
            Incoming::Response(Response::Result {
                id: RequestId::Number(id),
                result,
            }) => self.on_response(id, Some(result)),
            Incoming::Response(Response::Error {
                id: RequestId::Number(id),
                ..
            }) => self.on_response(id, None),
            Incoming::Response(_) => {}
        }
    }

    /// There is no result if the editor has answered with an error.
    fn on_response(&mut self, id: i64, result: Option<Value>) {
        match self.requests.take_waiter(id) {
            Waiter::Session(session) if let Some(session) = self.sessions.get_mut(&session) => {
                session.on_answer(
                    id,
                    parse::<RequestPermissionResponse>(result.unwrap_or_default())
                        .ok()
                        .map(|response| response.outcome),
                );
            }
            Waiter::Thread(thread) if let Some(result) = result => drop(thread.send(result)),
            _ => {}
        }
    }

    /// Returns `None` if the answer comes later.
    fn on_request(
        &mut self,
        method: &str,
        mut parameters: Value,
        request: RequestId,
    ) -> Result<Option<Value>, RpcError> {
        // The protocol wants this list even if it is empty, but not every client sends it.
        if let Some(fields) = parameters.as_object_mut() {
            fields.entry("mcpServers").or_insert(json!([]));
        }
        match method {
            "initialize" => {
                self.files = parse::<InitializeRequest>(parameters)
                    .map(|hello| hello.client_capabilities.fs)
                    .unwrap_or_default();
                Ok(Some(json!(capabilities())))
            }
            "session/new" => {
                let NewSessionRequest {
                    cwd, mcp_servers, ..
                } = parse(parameters)?;
                let id = self.open(&cwd, &mcp_servers, &Start::New, None)?;
                let session = self.session(&id)?;
                let opened = NewSessionResponse::new(id).modes(session.modes());
                Ok(Some(json!(opened.config_options(session.options()))))
            }
            "session/list" => {
                let ListSessionsRequest { cwd, .. } = parse(parameters)?;
                Ok(Some(json!(ListSessionsResponse::new(
                    self.stored_sessions(cwd.as_deref())?
                ))))
            }
            // These two have the same parameters, as far as we use them.
            "session/load" | "session/resume" => {
                let LoadSessionRequest {
                    cwd,
                    mcp_servers,
                    session_id,
                    ..
                } = parse(parameters)?;
                let id = session_id.to_string();
                // An editor that resumes shows its own history, so an empty session would mislead it.
                let (opening, start) = match method {
                    "session/load" => (Opening::Load(request), Start::SessionOrEmpty(id)),
                    _ => (Opening::Resume(request), Start::Session(id)),
                };
                match self.session(&session_id) {
                    Ok(session) => session.open_again(opening)?,
                    Err(_) => drop(self.open(&cwd, &mcp_servers, &start, Some(opening))?),
                }
                Ok(None)
            }
            "session/prompt" => {
                let PromptRequest {
                    session_id, prompt, ..
                } = parse(parameters)?;
                self.session(&session_id)?.prompt(request, prompt)?;
                Ok(None)
            }
            "session/cancel" => {
                self.session(&parse::<CancelNotification>(parameters)?.session_id)?
                    .cancel();
                Ok(Some(Value::Null))
            }
            "session/set_mode" => {
                let SetSessionModeRequest {
                    session_id,
                    mode_id,
                    ..
                } = parse(parameters)?;
                let mode = Mode::from_str(&mode_id.0, false).map_err(RpcError::BadParameters)?;
                self.session(&session_id)?.set_mode(mode);
                Ok(Some(json!(SetSessionModeResponse::new())))
            }
            "session/set_config_option" => {
                let SetSessionConfigOptionRequest {
                    session_id,
                    config_id,
                    value,
                    ..
                } = parse(parameters)?;
                let SessionConfigOptionValue::ValueId { value } = value else {
                    return Err(RpcError::BadParameters("no option is a switch".into()));
                };
                let session = self.session(&session_id)?;
                session.set_option(&config_id.0, &value.0)?;
                Ok(Some(json!(SetSessionConfigOptionResponse::new(
                    session.options()
                ))))
            }
            "session/close" => {
                let CloseSessionRequest { session_id, .. } = parse(parameters)?;
                self.session(&session_id)?.close(request)?;
                Ok(None)
            }
            _ => Err(RpcError::NoSuchMethod(method.into())),
        }
    }

    /// Lists the sessions of the project in this folder, or else those of all projects.
    fn stored_sessions(&self, folder: Option<&Path>) -> Result<Vec<SessionInfo>, RpcError> {
        let listings = match folder {
            Some(folder) => SessionStore::of(&self.project_in(folder)?).list(),
            None => SessionStore::of(&self.launch.project).list_everywhere(),
        };
        let describe = |listing: Listing| {
            let updated = jiff::Timestamp::try_from(listing.updated).unwrap_or_default();
            // An editor finds its sessions by the path as it has spelled that.
            let folder = folder.unwrap_or(&listing.project);
            SessionInfo::new(listing.id, sendable(folder))
                .title(listing.title)
                .updated_at(format!("{updated:.0}"))
        };
        let listings = listings.map_err(|error| RpcError::Failed(error.to_string()))?;
        Ok(listings.into_iter().map(describe).collect())
    }

    fn project_in(&self, folder: &Path) -> Result<Project, RpcError> {
        match dunce::canonicalize(folder) {
            Ok(root) if root.is_dir() => Ok(Project::new(self.launch.folders().clone(), root)),
            _ => Err(RpcError::BadParameters(
                "cwd must name a folder that exists".into(),
            )),
        }
    }

    fn session(&mut self, id: &SessionId) -> Result<&mut EditorSession, RpcError> {
        self.sessions.get_mut(&*id.0).ok_or(RpcError::NoSuchSession)
    }

    /// Starts an agent, and returns the id of its session.
    fn open(
        &mut self,
        cwd: &Path,
        servers: &[protocol::McpServer],
        start: &Start,
        opening: Option<Opening>,
    ) -> Result<SessionId, RpcError> {
        let project = self.project_in(cwd)?;
        let root = project.root().to_owned();
        let mut launch = Launch::new(project);
        launch.is_interactive = true;
        for server in servers {
            let entry = json!(server);
            let name = entry["name"].as_str().unwrap_or_default().into();
            let (server, _) = mcp_file::server(&entry).map_err(RpcError::BadParameters)?;
            launch.servers.insert(
                name,
                McpServer {
                    is_literal: true,
                    ..server
                },
            );
        }
        let buffers = self.files.read_text_file.then(|| {
            Arc::new(Buffers::new(
                self.requests.clone(),
                self.files.write_text_file,
            ))
        });
        if let Some(buffers) = &buffers {
            launch.editor = Some(buffers.clone());
        }

        let ready =
            Ready::open(launch, start).map_err(|error| RpcError::Failed(error.to_string()))?;
        let id = ready.session_id().to_owned();
        if let Some(buffers) = &buffers {
            buffers.session.get_or_init(|| id.clone());
        }
        let session = EditorSession::new(&ready, root, self.requests.clone(), opening);
        let inputs = self.inputs.clone();
        let own_id = id.clone();
        let spawned =
            ready.spawn(move |event| drop(inputs.send(Input::Agent(own_id.clone(), event.into()))));
        spawned.map_err(|error| RpcError::Failed(error.to_string()))?;
        self.sessions.insert(id.clone(), session);
        Ok(id.into())
    }
}

fn parse<T: DeserializeOwned>(parameters: Value) -> Result<T, RpcError> {
    serde_json::from_value(parameters).map_err(|error| RpcError::BadParameters(error.to_string()))
}

fn capabilities() -> InitializeResponse {
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .session_capabilities(
            SessionCapabilities::new()
                .list(SessionListCapabilities::new())
                .resume(SessionResumeCapabilities::new())
                .close(SessionCloseCapabilities::new()),
        )
        .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(McpCapabilities::new().http(true));
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .agent_info(Implementation::new("redraft", env!("CARGO_PKG_VERSION")))
}
