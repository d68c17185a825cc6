//! Answers an editor's requests. Each of its sessions has an agent of its own.

use std::collections::HashMap;
use std::sync::mpsc::Sender;

use clap::ValueEnum;
use serde_json::{Value, json};

use super::rpc::{RpcError, reply, send};
use super::updates::Updates;
use super::{content, permission};
use crate::agent::{Command, Ending, Event, Handle, Launch, Question, Ready, Start};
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

/// One session that the editor has open.
struct EditorSession {
    agent: Handle,
    updates: Updates,
    /// The id of the request that the running turn answers.
    turn: Option<Value>,
    /// The id of the request to load it, which is answered once its history has been sent.
    loading: Option<Value>,
}

/// The editor's sessions, and the questions that it has yet to answer.
pub struct Server {
    launch: Launch,
    inputs: Sender<Input>,
    sessions: HashMap<String, EditorSession>,
    questions: HashMap<u64, Question>,
    questions_asked: u64,
}

impl Server {
    pub fn new(launch: Launch, inputs: Sender<Input>) -> Self {
        Self {
            launch,
            inputs,
            sessions: HashMap::new(),
            questions: HashMap::new(),
            questions_asked: 0,
        }
    }

    pub fn agents(&self) -> impl Iterator<Item = &Handle> {
        self.sessions.values().map(|session| &session.agent)
    }

    pub fn on_message(&mut self, message: &Value) {
        let Some(method) = message["method"].as_str() else {
            if let Some(question) = message["id"]
                .as_u64()
                .and_then(|id| self.questions.remove(&id))
            {
                permission::answer(question, &message["result"]["outcome"]);
            }
            return;
        };
        let id = message.get("id").cloned();
        let result = self
            .on_request(method, &message["params"], id.clone())
            .transpose();
        if let (Some(id), Some(result)) = (id, result) {
            reply(id, result);
        }
    }

    /// Returns `None` if the answer comes later.
    fn on_request(
        &mut self,
        method: &str,
        parameters: &Value,
        request: Option<Value>,
    ) -> Result<Option<Value>, RpcError> {
        let id = parameters["sessionId"].as_str().unwrap_or_default();
        match method {
            "initialize" => Ok(Some(capabilities())),
            "session/new" => {
                let id = self.open(parameters, &Start::New, None)?;
                Ok(Some(
                    json!({ "sessionId": id, "modes": modes(self.session(&id)?.agent.mode()) }),
                ))
            }
            "session/load" if self.sessions.contains_key(id) => {
                let session = self.idle_session(id)?;
                session.loading = request;
                session.agent.send(Command::Replay);
                Ok(None)
            }
            "session/load" => {
                self.open(parameters, &Start::Session(id.into()), request)?;
                Ok(None)
            }
            "session/prompt" => {
                let session = self.idle_session(id)?;
                session.turn = request;
                session
                    .agent
                    .send(Command::Typed(content::prompt(&parameters["prompt"])));
                Ok(None)
            }
            "session/cancel" => {
                self.session(id)?.agent.stop();
                Ok(Some(Value::Null))
            }
            "session/set_mode" => {
                let name = parameters["modeId"].as_str().unwrap_or_default();
                let mode = Mode::from_str(name, false).map_err(RpcError::BadParameters)?;
                self.session(id)?.agent.set_mode(mode);
                Ok(Some(json!({})))
            }
            _ => Err(RpcError::NoSuchMethod(method.into())),
        }
    }

    fn session(&mut self, id: &str) -> Result<&mut EditorSession, RpcError> {
        self.sessions.get_mut(id).ok_or(RpcError::NoSuchSession)
    }

    fn idle_session(&mut self, id: &str) -> Result<&mut EditorSession, RpcError> {
        let session = self.session(id)?;
        if session.turn.is_some() {
            Err(RpcError::Busy)
        } else {
            Ok(session)
        }
    }

    /// Starts an agent, and returns the id of its session.
    fn open(
        &mut self,
        parameters: &Value,
        start: &Start,
        loading: Option<Value>,
    ) -> Result<String, RpcError> {
        let root = match parameters["cwd"].as_str().map(dunce::canonicalize) {
            Some(Ok(folder)) if folder.is_dir() => folder,
            _ => {
                return Err(RpcError::BadParameters(
                    "cwd must name a folder that exists".into(),
                ));
            }
        };
        let mut launch = Launch::new(Project::new(self.launch.folders().clone(), root));
        for entry in parameters["mcpServers"].as_array().into_iter().flatten() {
            launch.servers.insert(
                entry["name"].as_str().unwrap_or_default().into(),
                McpServer::from_json(entry),
            );
        }
        let ready =
            Ready::open(launch, start).map_err(|error| RpcError::Failed(error.to_string()))?;
        let id = ready.session_id().to_owned();
        let agent = ready.handle();
        let inputs = self.inputs.clone();
        let own_id = id.clone();
        let spawned =
            ready.spawn(move |event| drop(inputs.send(Input::Agent(own_id.clone(), event.into()))));
        spawned.map_err(|error| RpcError::Failed(error.to_string()))?;
        self.sessions.insert(
            id.clone(),
            EditorSession {
                agent,
                updates: Updates::default(),
                turn: None,
                loading,
            },
        );
        Ok(id)
    }

    pub fn on_event(&mut self, id: &str, event: Event) {
        let Some(session) = self.sessions.get_mut(id) else {
            return;
        };
        for update in session.updates.of(&event) {
            send(json!({
                "method": "session/update",
                "params": { "sessionId": id, "update": update },
            }));
        }
        match event {
            Event::Opened { .. } if let Some(request) = session.loading.take() => {
                reply(request, Ok(json!({ "modes": modes(session.agent.mode()) })));
            }
            Event::Ask(question) => {
                let Some(mut parameters) = permission::request(&question) else {
                    return;
                };
                parameters["sessionId"] = id.into();
                self.questions_asked += 1;
                send(json!({
                    "id": self.questions_asked,
                    "method": "session/request_permission",
                    "params": parameters,
                }));
                self.questions.insert(self.questions_asked, question);
            }
            Event::Ended { ending, .. } if let Some(request) = session.turn.take() => {
                let result = match ending {
                    Ending::Finished => Ok(json!({ "stopReason": "end_turn" })),
                    Ending::Interrupted => Ok(json!({ "stopReason": "cancelled" })),
                    Ending::Failed(why) | Ending::Unusable(why) => Err(RpcError::Failed(why)),
                };
                reply(request, result);
            }
            Event::Closed => drop(self.sessions.remove(id)),
            _ => {}
        }
    }
}

fn capabilities() -> Value {
    json!({
        "protocolVersion": 1,
        "agentCapabilities": {
            "loadSession": true,
            "promptCapabilities": { "image": true, "embeddedContext": true },
            "mcpCapabilities": { "http": true },
        },
        "agentInfo": { "name": "redraft", "version": env!("CARGO_PKG_VERSION") },
        "authMethods": [],
    })
}

fn modes(current: Mode) -> Value {
    let describe = |mode: &Mode| {
        json!({
            "id": mode.name(),
            "name": mode.name(),
            "description": mode.promise(),
        })
    };
    let all: Value = Mode::value_variants().iter().map(describe).collect();
    json!({ "currentModeId": current.name(), "availableModes": all })
}
