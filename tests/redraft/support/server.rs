//! A scripted Chat Completions server that is as strict about history as a real one.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{PATIENCE, until};

/// Holds a stream at one point.
#[derive(Clone, Default)]
pub struct Gate(Arc<[AtomicBool; 2]>);

impl Gate {
    pub fn wait_until_reached(&self) {
        until("the stream to reach its gate", || {
            self.0[0].load(Ordering::SeqCst)
        });
    }

    pub fn open(&self) {
        self.0[1].store(true, Ordering::SeqCst);
    }

    fn hold(&self) {
        self.0[0].store(true, Ordering::SeqCst);
        let since = std::time::Instant::now();
        while !self.0[1].load(Ordering::SeqCst) && since.elapsed() < PATIENCE {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    }
}

pub struct Answer {
    head: String,
    pub events: Vec<String>,
    /// This follows the events as it is, so it need not be text.
    file: Vec<u8>,
    gate: Option<(usize, Gate)>,
    before: Option<Box<dyn FnOnce() + Send>>,
}

/// Stands for the number of tokens in the request, which the server fills in.
pub const COUNT: &str = "987654321";

pub fn event(delta: Value, finish: Option<&str>) -> String {
    let usage = finish.map(|_| json!({ "prompt_tokens": 987_654_321, "completion_tokens": 10 }));
    format!(
        "data: {}\n\n",
        json!({ "choices": [{ "delta": delta, "finish_reason": finish }], "usage": usage })
    )
}

pub fn raw(status: u16, headers: &str, body: &str) -> Answer {
    let head = format!("HTTP/1.1 {status} X\r\nConnection: close\r\n{headers}\r\n");
    Answer {
        head,
        events: vec![body.into()],
        file: Vec::new(),
        gate: None,
        before: None,
    }
}

/// A stream of these events, in any protocol.
pub fn events(events: &[Value]) -> Answer {
    let body: String = events
        .iter()
        .map(|event| format!("data: {event}\n\n"))
        .collect();
    raw(200, "", &body)
}

pub fn download(file: Vec<u8>) -> Answer {
    Answer {
        file,
        ..raw(200, "", "")
    }
}

pub fn refusal(status: u16, headers: &str, message: &str) -> Answer {
    raw(
        status,
        headers,
        &json!({ "error": { "message": message } }).to_string(),
    )
}

/// Arguments are sent as they are given, valid or not.
pub fn stream(text: &str, calls: &[(&str, &str)], finish: &str) -> Answer {
    let mut events = vec![event(json!({ "content": text }), None)];
    for (index, (name, arguments)) in calls.iter().enumerate() {
        let call = |id: Option<&str>, function| {
            event(
                json!({ "tool_calls": [{ "index": index, "id": id, "function": function }] }),
                None,
            )
        };
        events.push(call(Some("reused"), json!({ "name": name })));
        let characters: Vec<char> = arguments.chars().collect();
        let pieces = characters.chunks(16.max(characters.len() / 2000));
        events.extend(
            pieces.map(|piece| call(None, json!({ "arguments": String::from_iter(piece) }))),
        );
    }
    events.extend([event(json!({}), Some(finish)), "data: [DONE]\n\n".into()]);
    Answer {
        events,
        ..raw(200, "Content-Type: text/event-stream\r\n", "")
    }
}

pub fn say(text: &str) -> Answer {
    stream(text, &[], "stop")
}

/// A plain answer in the Responses protocol.
pub fn responses_text(text: &str) -> Answer {
    let delta = json!({ "type": "response.output_text.delta", "delta": text });
    let end =
        json!({ "type": "response.completed", "response": { "usage": { "input_tokens": 2000 } } });
    events(&[delta, end])
}

pub fn calls(calls: &[(&str, Value)]) -> Answer {
    let texts: Vec<_> = calls
        .iter()
        .map(|(_, arguments)| arguments.to_string())
        .collect();
    stream(
        "",
        &calls
            .iter()
            .zip(&texts)
            .map(|(call, text)| (call.0, text.as_str()))
            .collect::<Vec<_>>(),
        "tool_calls",
    )
}

pub fn call(name: &str, arguments: Value) -> Answer {
    calls(&[(name, arguments)])
}

pub fn read(path: &str) -> Answer {
    call("read_file", json!({ "path": path }))
}

pub fn write(path: &str, content: &str) -> Answer {
    call("write_to_file", json!({ "path": path, "content": content }))
}

pub fn edit(path: &str, old: &str, new: &str) -> Answer {
    call(
        "edit_file",
        json!({ "path": path, "edits": [{ "old_text": old, "new_text": new }] }),
    )
}

pub fn shell(command: &str) -> Answer {
    call("execute_command", json!({ "command": command }))
}

impl Answer {
    /// Stops after `events` of them, until the gate is opened.
    pub fn held_after(mut self, events: usize, gate: &Gate) -> Self {
        self.gate = Some((events, gate.clone()));
        self
    }

    pub fn held_halfway(self, gate: &Gate) -> Self {
        let half = self.events.len() / 2;
        self.held_after(half, gate)
    }

    pub fn cut_after(mut self, events: usize) -> Self {
        self.events.truncate(events);
        self
    }

    pub fn after(mut self, action: impl FnOnce() + Send + 'static) -> Self {
        self.before = Some(Box::new(action));
        self
    }
}

#[derive(Clone)]
pub struct Request {
    pub head: String,
    pub body: Value,
    pub text: String,
}

type Route = Box<dyn FnMut(&Request) -> Answer + Send>;

#[derive(Default)]
struct State {
    routes: Vec<(&'static str, Route)>,
    script: VecDeque<Answer>,
    summaries: VecDeque<Answer>,
    requests: Vec<Request>,
    key: Option<String>,
    most_bytes: Option<usize>,
}

impl State {
    fn answer(&mut self, request: Request, bytes: usize) -> Answer {
        self.requests.push(request.clone());
        if let Some((_, route)) = self
            .routes
            .iter_mut()
            .rfind(|(start, _)| request.head.starts_with(start))
        {
            return route(&request);
        }
        let Request { head, body, .. } = request;
        let is_chat = head.contains("/chat/completions");
        match history_fault(&body).filter(|_| is_chat) {
            Some(fault) => refusal(400, "", fault),
            _ if self.key.as_ref().is_some_and(|key| !head.contains(key)) => {
                refusal(401, "", "no such key")
            }
            _ if self.most_bytes.is_some_and(|most| bytes > most) => {
                refusal(400, "", "prompt is too long")
            }
            _ if head.starts_with("GET /v1/models") => {
                raw(200, "", r#"{"data":[{"id":"scripted"},{"id":"second"}]}"#)
            }
            _ if head.starts_with("GET /api/")
                || (head.starts_with("GET") && head.contains("/models")) =>
            {
                raw(404, "", "")
            }
            _ if is_chat && body["tools"].is_null() => {
                self.summaries.pop_front().unwrap_or_else(|| say("SUMMARY"))
            }
            _ => self.script.pop_front().unwrap_or_else(|| say("ALL-DONE")),
        }
    }
}

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

/// Wakes the listener, which finds its state gone and ends. Hundreds of them would use up the
/// descriptors.
impl Drop for Server {
    fn drop(&mut self) {
        self.state = Arc::default();
        let _ = std::net::TcpStream::connect(self.url.trim_start_matches("http://"));
    }
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let state = Arc::downgrade(&server.state);
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let Some(state) = state.upgrade() else { break };
                std::thread::spawn(move || serve(connection, &state));
            }
        });
        server
    }

    /// Once these are used up, the answer is "ALL-DONE".
    pub fn script(&self, answers: impl IntoIterator<Item = Answer>) {
        self.state.lock().unwrap().script = answers.into_iter().collect();
    }

    /// Once these are used up, a summary is "SUMMARY".
    pub fn script_summaries(&self, answers: impl IntoIterator<Item = Answer>) {
        self.state.lock().unwrap().summaries = answers.into_iter().collect();
    }

    /// Requests whose heads start like this are answered apart from the script. The newest route
    /// counts.
    pub fn route(
        &self,
        start: &'static str,
        route: impl FnMut(&Request) -> Answer + Send + 'static,
    ) {
        self.state
            .lock()
            .unwrap()
            .routes
            .push((start, Box::new(route)));
    }

    /// Gives each model a script of its own. Returns their names, as `--attempts` takes them.
    pub fn script_models(&self, scripts: Vec<(&'static str, Vec<Answer>)>) -> String {
        let names = Vec::from_iter(scripts.iter().map(|(name, _)| format!("test/{name}")));
        let mut scripts = Vec::from_iter(
            scripts
                .into_iter()
                .map(|(name, answers)| (name, answers.into_iter())),
        );
        self.route("POST", move |request| {
            if let Some(fault) = history_fault(&request.body) {
                return refusal(400, "", fault);
            }
            let script = scripts
                .iter_mut()
                .find(|(name, _)| request.body["model"] == *name);
            let answer = script.and_then(|(_, answers)| answers.next());
            answer.unwrap_or_else(|| {
                say(&format!(
                    "DONE-BY-{}",
                    request.body["model"].as_str().unwrap()
                ))
            })
        });
        names.join(",")
    }

    /// All of the newest request that went to this model.
    pub fn sent_to(&self, model: &str) -> String {
        let newest = self
            .requests()
            .into_iter()
            .rfind(|request| request.body["model"] == model);
        newest.unwrap().text
    }

    pub fn require_key(&self, key: &str) {
        self.state.lock().unwrap().key = Some(format!("Bearer {key}\r\n"));
    }

    pub fn refuse_over(&self, bytes: usize) {
        self.state.lock().unwrap().most_bytes = Some(bytes);
    }

    pub fn forget_requests(&self) {
        self.state.lock().unwrap().requests.clear();
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    /// The texts that the newest request had in this role, but for what `situation` returns.
    pub fn told(&self, role: &str) -> Vec<String> {
        let without_situation = |text: &String| {
            let lines = text
                .split_inclusive('\n')
                .filter(|line| !is_situation(line));
            lines
                .collect::<String>()
                .trim_start_matches('\n')
                .to_owned()
        };
        self.texts(role).iter().map(without_situation).collect()
    }

    /// All that has been sent, in any request.
    pub fn ever_sent(&self) -> String {
        self.requests()
            .iter()
            .map(|request| request.body.to_string())
            .collect()
    }

    /// The lines of the newest request that tell the model where it is.
    pub fn situation(&self) -> Vec<String> {
        let texts = self.texts("user").join("\n");
        texts
            .lines()
            .filter(|line| is_situation(line))
            .map(String::from)
            .collect()
    }

    fn texts(&self, role: &str) -> Vec<String> {
        let request = self.requests().pop().unwrap();
        let messages = request.body["messages"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|message| message["role"] == role);
        messages
            .map(|message| {
                message["content"]
                    .as_str()
                    .map_or_else(|| message["content"].to_string(), Into::into)
            })
            .collect()
    }
}

fn is_situation(line: &str) -> bool {
    ["[Today is ", "[No git repository", "[Git branch", "[Mode: "]
        .iter()
        .any(|start| line.starts_with(start))
}

fn serve(mut connection: TcpStream, state: &Mutex<State>) -> Option<()> {
    let (mut reader, mut head) = (BufReader::new(&connection), String::new());
    while reader.read_line(&mut head).ok()? > 2 {}
    let length = head.lines().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length: ")?
            .parse()
            .ok()
    });
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let answer = state.lock().unwrap().answer(
        Request {
            head,
            body: serde_json::from_slice(&body).unwrap_or_default(),
            text: String::from_utf8_lossy(&body).into(),
        },
        body.len(),
    );
    let counted = |events: &[String]| {
        events
            .concat()
            .replace(COUNT, &(body.len() / 4).to_string())
    };
    answer.before.into_iter().for_each(|action| action());
    connection.write_all(answer.head.as_bytes()).ok()?;
    let (first, rest) = answer
        .events
        .split_at(answer.gate.as_ref().map_or(0, |gate| gate.0));
    connection.write_all(counted(first).as_bytes()).ok()?;
    answer.gate.iter().for_each(|(_, gate)| gate.hold());
    connection.write_all(counted(rest).as_bytes()).ok()?;
    connection.write_all(&answer.file).ok()
}

fn history_fault(body: &Value) -> Option<&'static str> {
    let (mut waiting, mut used) = (VecDeque::new(), Vec::new());
    for message in body["messages"].as_array()? {
        if message["role"] == "tool" {
            if waiting.pop_front() != Some(&message["tool_call_id"]) || message["content"] == "" {
                return Some("a result is empty or has no call");
            }
        } else if !waiting.is_empty() {
            break;
        }
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            let arguments = serde_json::from_str::<Value>(call["function"]["arguments"].as_str()?);
            if used.contains(&&call["id"])
                || !arguments.is_ok_and(|arguments| arguments.is_object())
            {
                return Some("a call has a used id or bad arguments");
            }
            used.push(&call["id"]);
            waiting.push_back(&call["id"]);
        }
    }
    (!waiting.is_empty()).then_some("a call has no result")
}

pub fn job(command: &str) -> Answer {
    call(
        "execute_command",
        json!({ "command": command, "background": true }),
    )
}
