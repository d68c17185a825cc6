//! Answers an editor's requests. Each of its sessions has an agent of its own.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    self as protocol, AgentCapabilities, CancelNotification, FileSystemCapabilities,
    Implementation, InitializeRequest, InitializeResponse, LoadSessionRequest, McpCapabilities,
    NewSessionRequest, NewSessionResponse, Notification, PromptCapabilities, PromptRequest,
    Request, RequestId, RequestPermissionResponse, Response, SessionId, SetSessionModeRequest,
    SetSessionModeResponse,
};
use clap::ValueEnum;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::buffers::Buffers;
use super::requests::{Requests, Waiter};
use super::rpc::{self, Incoming, RpcError};
use super::session::EditorSession;
use crate::agent::{Event, Handle, Launch, Ready, Start};
use crate::config::{McpServer, Mode};
use crate::project::Project;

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
        if matches!(event, Event::Closed) {
            self.sessions.remove(id);
        } else if let Some(session) = self.sessions.get_mut(id) {
            session.on_event(event);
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
                let modes = self.session(&id)?.modes();
                Ok(Some(json!(NewSessionResponse::new(id).modes(modes))))
            }
            "session/load" => {
                let LoadSessionRequest {
                    cwd,
                    mcp_servers,
                    session_id,
                    ..
                } = parse(parameters)?;
                match self.session(&session_id) {
                    Ok(session) => session.load_again(request)?,
                    Err(_) => drop(self.open(
                        &cwd,
                        &mcp_servers,
                        &Start::SessionOrEmpty(session_id.to_string()),
                        Some(request),
                    )?),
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
            _ => Err(RpcError::NoSuchMethod(method.into())),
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
        loading: Option<RequestId>,
    ) -> Result<SessionId, RpcError> {
        let Some(root) = dunce::canonicalize(cwd)
            .ok()
            .filter(|folder| folder.is_dir())
        else {
            return Err(RpcError::BadParameters(
                "cwd must name a folder that exists".into(),
            ));
        };
        let mut launch = Launch::new(Project::new(self.launch.folders().clone(), root.clone()));
        launch.is_interactive = true;
        for server in servers {
            let entry = json!(server);
            let name = entry["name"].as_str().unwrap_or_default().into();
            launch.servers.insert(
                name,
                McpServer {
                    is_literal: true,
                    ..McpServer::from_json(&entry)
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
        let session = EditorSession::new(
            id.clone(),
            ready.handle(),
            root,
            self.requests.clone(),
            loading,
        );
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
        .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(McpCapabilities::new().http(true));
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .agent_info(Implementation::new("redraft", env!("CARGO_PKG_VERSION")))
}
