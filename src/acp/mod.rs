//! `redraft acp`: the Agent Client Protocol, as JSON-RPC lines on standard input and output.

mod updates;

use std::collections::HashMap;
use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::{self, Sender};

use clap::ValueEnum;
use serde_json::{Value, json};
use updates::Updates;

use crate::agent::{Command, Ending, Event, Handle, Launch, Question, Ready, Start};
use crate::config::{McpServer, Mode};

const LINE_BYTES: u64 = 64_000_000;
const PARSE_ERROR: i64 = -32700;
const NO_SUCH_METHOD: i64 = -32601;
const BAD_PARAMETERS: i64 = -32602;
const FAILED: i64 = -32603;

pub enum Input {
    Line(Vec<u8>),
    Agent(String, Box<Event>),
    Reload,
    End,
}

struct Session {
    agent: Handle,
    updates: Updates,
    /// The request that the running turn answers.
    turn: Option<Value>,
    /// The request to load it, answered once its history has been sent.
    loading: Option<Value>,
}

struct Server {
    launch: Launch,
    inputs: Sender<Input>,
    sessions: HashMap<String, Session>,
    questions: HashMap<u64, Question>,
    asked: u64,
}

/// A failure to write means that the editor has gone, and the end of its input follows.
fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    let _ = io::stdout().lock().write_all(format!("{message}\n").as_bytes());
}

fn reply(id: Value, result: Result<Value, (i64, String)>) {
    send(result.map_or_else(
        |(code, message)| json!({ "id": id, "error": { "code": code, "message": message } }),
        |result| json!({ "id": id, "result": result }),
    ));
}

/// `listen` is given the way to pass on signals.
pub fn serve(launch: Launch, listen: impl FnOnce(Sender<Input>) -> io::Result<()>) -> io::Result<()> {
    let (inputs, received) = mpsc::channel();
    listen(inputs.clone())?;
    let lines = inputs.clone();
    std::thread::Builder::new().name("editor".into()).spawn(move || {
        let mut line = Vec::new();
        while io::stdin().lock().take(LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
            drop(lines.send(Input::Line(std::mem::take(&mut line))));
        }
        drop(lines.send(Input::End));
    })?;
    let (mut server, mut ending) =
        (Server { launch, inputs, sessions: HashMap::new(), questions: HashMap::new(), asked: 0 }, false);
    while let Some(input) = (!ending || !server.sessions.is_empty()).then(|| received.recv().ok()).flatten() {
        match input {
            Input::Line(line) if ending || line.trim_ascii().is_empty() => {}
            Input::Line(line) => serde_json::from_slice(&line).map_or_else(
                |error| reply(Value::Null, Err((PARSE_ERROR, error.to_string()))),
                |message| server.on_message(message),
            ),
            Input::Agent(id, event) => server.on_event(&id, *event),
            Input::Reload => server.sessions.values().for_each(|session| session.agent.reload()),
            Input::End => {
                ending = true;
                server.sessions.values().for_each(|session| session.agent.quit());
            }
        }
    }
    Ok(())
}

impl Server {
    fn on_message(&mut self, message: Value) {
        let (id, parameters) = (message.get("id").cloned(), &message["params"]);
        let Some(method) = message["method"].as_str() else {
            let question = message["id"].as_u64().and_then(|id| self.questions.remove(&id));
            if let Some(question) = question {
                updates::answer(question, &message["result"]["outcome"]);
            }
            return;
        };
        let result = self.on_request(method, parameters, id.clone()).transpose();
        if let Some((id, result)) = id.zip(result) {
            reply(id, result);
        }
    }

    /// `None` if the answer comes later.
    fn on_request(
        &mut self,
        method: &str,
        parameters: &Value,
        request: Option<Value>,
    ) -> Result<Option<Value>, (i64, String)> {
        let id = parameters["sessionId"].as_str().unwrap_or_default();
        let session = self
            .sessions
            .get_mut(id)
            .ok_or((BAD_PARAMETERS, "there is no such session; make or load one first".to_owned()));
        match method {
            "initialize" => {
                let prompts = json!({ "image": true, "embeddedContext": true });
                let capabilities =
                    json!({ "loadSession": true, "promptCapabilities": prompts, "mcpCapabilities": { "http": true } });
                let info = json!({ "name": "redraft", "version": env!("CARGO_PKG_VERSION") });
                Ok(Some(
                    json!({ "protocolVersion": 1, "agentCapabilities": capabilities, "agentInfo": info, "authMethods": [] }),
                ))
            }
            "session/new" => self
                .open(parameters, &Start::New, None)
                .map(|(id, mode)| Some(json!({ "sessionId": id, "modes": updates::modes(mode) }))),
            "session/load" => match session {
                Ok(Session { turn: Some(_), .. }) => Err((FAILED, "a turn is running; cancel it first".into())),
                Ok(session) => {
                    session.loading = request;
                    session.agent.send(Command::Replay);
                    Ok(None)
                }
                Err(_) => self.open(parameters, &Start::Session(id.into()), request).map(|_| None),
            },
            "session/prompt" => match session? {
                Session { turn: Some(_), .. } => Err((FAILED, "a turn is running; cancel it first".into())),
                session => {
                    session.turn = request;
                    session.agent.send(Command::Typed(updates::prompt(&parameters["prompt"])));
                    Ok(None)
                }
            },
            "session/cancel" => session.map(|session| session.agent.stop()).map(|()| Some(Value::Null)),
            "session/set_mode" => {
                let mode = Mode::from_str(parameters["modeId"].as_str().unwrap_or_default(), false)
                    .map_err(|why| (BAD_PARAMETERS, why))?;
                session.map(|session| session.agent.set_mode(mode)).map(|()| Some(json!({})))
            }
            _ => Err((NO_SUCH_METHOD, format!("redraft does not offer {method}"))),
        }
    }

    fn open(
        &mut self,
        parameters: &Value,
        start: &Start,
        loading: Option<Value>,
    ) -> Result<(String, Mode), (i64, String)> {
        let folder = parameters["cwd"]
            .as_str()
            .and_then(|folder| dunce::canonicalize(folder).ok())
            .filter(|folder| folder.is_dir());
        let project = folder.ok_or((BAD_PARAMETERS, "cwd must name a folder that exists".to_owned()))?;
        let server =
            |entry: &Value| (entry["name"].as_str().unwrap_or_default().to_owned(), McpServer::from_json(entry));
        let servers = parameters["mcpServers"].as_array().into_iter().flatten().map(server).collect();
        let agent = Ready::open(Launch { project, servers, ..self.launch.clone() }, start)
            .and_then(Ready::loaded)
            .map_err(|error| (FAILED, error.to_string()))?;
        let (id, handle, inputs) = (agent.session_id().to_owned(), agent.handle(), self.inputs.clone());
        let (opened, named) = ((id.clone(), handle.mode()), id.clone());
        agent
            .spawn(move |event| drop(inputs.send(Input::Agent(named.clone(), event.into()))))
            .map_err(|error| (FAILED, error.to_string()))?;
        self.sessions.insert(id, Session { agent: handle, updates: Updates::default(), turn: None, loading });
        Ok(opened)
    }

    fn on_event(&mut self, id: &str, event: Event) {
        let Some(session) = self.sessions.get_mut(id) else { return };
        for update in session.updates.of(&event) {
            send(json!({ "method": "session/update", "params": { "sessionId": id, "update": update } }));
        }
        match event {
            Event::Opened { .. } if let Some(request) = session.loading.take() => {
                reply(request, Ok(json!({ "modes": updates::modes(session.agent.mode()) })));
            }
            Event::Ask(question) => {
                let Some(mut parameters) = Updates::permission(&question) else { return };
                (parameters["sessionId"], self.asked) = (id.into(), self.asked + 1);
                send(json!({ "id": self.asked, "method": "session/request_permission", "params": parameters }));
                self.questions.insert(self.asked, question);
            }
            Event::Ended { ending, .. } if let Some(request) = session.turn.take() => {
                let result = match ending {
                    Ending::Finished => Ok(json!({ "stopReason": "end_turn" })),
                    Ending::Interrupted => Ok(json!({ "stopReason": "cancelled" })),
                    Ending::Failed(why) | Ending::Unusable(why) => Err((FAILED, why)),
                };
                reply(request, result);
            }
            Event::Closed => drop(self.sessions.remove(id)),
            _ => {}
        }
    }
}
