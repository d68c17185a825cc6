//! Holds one conversation with a language server.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use super::errors::{CodeError, Edit};
use super::wire::Wire;

/// A server that publishes its findings never says that they are complete. A pause this long counts
/// as that.
const QUIET: Duration = Duration::from_millis(250);
/// Some publish nothing for a text whose findings are the same as before.
const LONGEST_WAIT_FOR_CHANGE: Duration = Duration::from_secs(1);
const LONGEST_WAIT_FOR_OPENING: Duration = Duration::from_secs(20);
/// A server that is still loading is asked at most this many times.
const MAX_ATTEMPTS: usize = 5;
/// Some servers never answer a request that they do not know.
const LONGEST_WAIT_FOR_REFUSAL: Duration = Duration::from_secs(3);

/// Why a server is of no more use.
pub enum Gone {
    /// It has ended, or has stopped speaking the protocol.
    Silent,
    /// It has refused a request that we cannot do without, in these words.
    Refused(String),
}

/// Our side of the conversation, with what the server has told so far.
pub struct Client {
    wire: Wire,
    settings: Value,
    /// Requests and versions of texts take their numbers from this.
    last_number: u64,
    /// The server can be asked for its findings. If not, it publishes them.
    answers_requests: bool,
    open: HashMap<PathBuf, OpenFile>,
    /// The server's long tasks, such as loading the project, during which its findings are
    /// incomplete.
    tasks: HashSet<String>,
}

/// A text that the server has from us, in place of the file on disk.
struct OpenFile {
    version: u64,
    published: Value,
    is_up_to_date: bool,
}

impl Client {
    pub async fn start(wire: Wire, root: &Path, settings: Value) -> Result<Self, Gone> {
        let mut client = Self {
            wire,
            settings,
            last_number: 0,
            answers_requests: false,
            open: HashMap::new(),
            tasks: HashSet::new(),
        };
        let parameters = json!({
            // In the sandbox our id names no process, and a server ends when it finds that.
            "processId": null,
            "clientInfo": { "name": "redraft", "version": env!("CARGO_PKG_VERSION") },
            "rootUri": uri(root),
            "workspaceFolders": [{ "uri": uri(root), "name": "project" }],
            "initializationOptions": client.settings,
            "capabilities": {
                "textDocument": { "publishDiagnostics": { "versionSupport": true }, "diagnostic": {} },
                "workspace": { "configuration": true, "workspaceFolders": true },
                "window": { "workDoneProgress": true },
                "experimental": { "serverStatusNotification": true },
            },
        });
        let result = client
            .request("initialize", parameters)
            .await?
            .map_err(Gone::Refused)?;
        client.answers_requests = result["capabilities"]["diagnosticProvider"].is_object();
        client.notify("initialized", json!({}));
        client.notify(
            "workspace/didChangeConfiguration",
            json!({ "settings": client.settings }),
        );
        if client.answers_requests {
            // It would answer "no errors" until it has loaded the project, which it has yet to
            // announce.
            while client.take_message_before(Instant::now() + QUIET).await? {}
        }
        Ok(client)
    }

    pub async fn introduced_errors(&mut self, edits: &[Edit]) -> Result<Vec<CodeError>, Gone> {
        for edit in edits {
            self.open(&edit.path, edit.diff.new.text());
        }
        let new = self.errors(edits, LONGEST_WAIT_FOR_OPENING).await?;
        // The old texts matter only if the new ones have errors, so a clean change takes one round.
        let mut old = vec![Vec::new(); edits.len()];
        if edits
            .iter()
            .zip(&new)
            .any(|(edit, errors)| !errors.is_empty() && edit.diff.old.count() > 0)
        {
            for edit in edits {
                self.replace(&edit.path, edit.diff.old.text());
            }
            old = self.errors(edits, LONGEST_WAIT_FOR_CHANGE).await?;
        }
        self.close_all().await?;
        let mut introduced = Vec::new();
        for ((edit, old), new) in edits.iter().zip(old).zip(new) {
            introduced.extend(edit.introduced(&old, new));
        }
        Ok(introduced)
    }

    /// Not every server watches the disk itself.
    pub fn tell_of_files(&self, files: &[(PathBuf, FileEvent)]) {
        let changes: Vec<Value> = files
            .iter()
            .map(|(path, event)| json!({ "uri": uri(path), "type": *event as u8 }))
            .collect();
        self.notify(
            "workspace/didChangeWatchedFiles",
            json!({ "changes": changes }),
        );
    }

    /// Takes in the next message. It is safe to abandon this.
    pub async fn take_message(&mut self) -> Result<(), Gone> {
        let message = self.wire.receive().await.ok_or(Gone::Silent)?;
        self.handle(&message);
        Ok(())
    }

    fn open(&mut self, path: &Path, text: &str) {
        let version = self.next_number();
        self.open.insert(
            path.into(),
            OpenFile {
                version,
                published: Value::Null,
                is_up_to_date: false,
            },
        );
        let document = json!({ "uri": uri(path), "languageId": language(path), "version": version, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    fn replace(&mut self, path: &Path, text: &str) {
        let version = self.next_number();
        if let Some(file) = self.open.get_mut(path) {
            file.version = version;
            file.is_up_to_date = false;
        }
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": { "uri": uri(path), "version": version }, "contentChanges": [{ "text": text }] }),
        );
    }

    async fn close_all(&mut self) -> Result<(), Gone> {
        for path in std::mem::take(&mut self.open).into_keys() {
            self.notify(
                "textDocument/didClose",
                json!({ "textDocument": { "uri": uri(&path) } }),
            );
        }
        // Closing makes a server publish an empty list, which must not pass for the next text's.
        // It refuses this request after that list. With `$/` in front, tower-lsp would drop it.
        let refusal = self.request("redraft/ping", json!({}));
        match timeout(LONGEST_WAIT_FOR_REFUSAL, refusal).await {
            Ok(Err(gone)) => Err(gone),
            _ => Ok(()),
        }
    }

    /// Returns the errors of each edit's file, as the server has that now.
    async fn errors(
        &mut self,
        edits: &[Edit],
        longest_wait: Duration,
    ) -> Result<Vec<Vec<CodeError>>, Gone> {
        if !self.answers_requests {
            self.wait_for_publishing(longest_wait).await?;
        }
        let mut errors = Vec::new();
        for edit in edits {
            errors.push(match self.open.get(&edit.path) {
                Some(file) if !self.answers_requests => edit.errors_in(&file.published),
                _ => edit.errors_in(&self.ask_for_diagnostics(&edit.path).await?),
            });
        }
        Ok(errors)
    }

    async fn ask_for_diagnostics(&mut self, path: &Path) -> Result<Value, Gone> {
        let mut newest = Err(Gone::Silent);
        for _ in 0..MAX_ATTEMPTS {
            self.wait_for_tasks().await?;
            let parameters = json!({ "textDocument": { "uri": uri(path) } });
            match self.request("textDocument/diagnostic", parameters).await? {
                Ok(answer) if self.tasks.is_empty() => return Ok(answer["items"].clone()),
                Ok(answer) => newest = Ok(answer["items"].clone()),
                Err(words) => {
                    // A refusal must not pass for a file without errors.
                    if newest.is_err() {
                        newest = Err(Gone::Refused(words));
                    }
                    self.take_message_before(Instant::now() + QUIET).await?;
                }
            }
        }
        newest
    }

    async fn wait_for_publishing(&mut self, longest_wait: Duration) -> Result<(), Gone> {
        let deadline = Instant::now() + longest_wait;
        while self.open.values().any(|file| !file.is_up_to_date)
            && self.take_message_before(deadline).await?
        {}
        loop {
            self.wait_for_tasks().await?;
            if !self.take_message_before(Instant::now() + QUIET).await? {
                return Ok(());
            }
        }
    }

    async fn wait_for_tasks(&mut self) -> Result<(), Gone> {
        while !self.tasks.is_empty() {
            self.take_message().await?;
        }
        Ok(())
    }

    /// Returns whether one came in time.
    async fn take_message_before(&mut self, deadline: Instant) -> Result<bool, Gone> {
        match timeout_at(deadline, self.take_message()).await {
            Ok(taken) => taken.map(|()| true),
            Err(_) => Ok(false),
        }
    }

    /// The inner error has the words in which the server refuses.
    async fn request(
        &mut self,
        method: &str,
        parameters: Value,
    ) -> Result<Result<Value, String>, Gone> {
        let id = self.next_number();
        self.wire
            .send(json!({ "id": id, "method": method, "params": parameters }));
        loop {
            let message = self.wire.receive().await.ok_or(Gone::Silent)?;
            if message["id"] == id && message.get("method").is_none() {
                let words = message["error"]["message"].as_str().unwrap_or_default();
                return Ok(message.get("result").cloned().ok_or_else(|| words.into()));
            }
            self.handle(&message);
        }
    }

    fn notify(&self, method: &str, parameters: Value) {
        self.wire
            .send(json!({ "method": method, "params": parameters }));
    }

    fn handle(&mut self, message: &Value) {
        let parameters = &message["params"];
        match (message["method"].as_str(), message.get("id")) {
            (Some("workspace/configuration"), Some(id)) => {
                let items = parameters["items"].as_array().into_iter().flatten();
                let sections: Vec<&Value> = items
                    .map(|item| self.section(item["section"].as_str()))
                    .collect();
                self.wire.send(json!({ "id": id, "result": sections }));
            }
            // No other request needs more than an acknowledgement, given what we have offered.
            (Some(_), Some(id)) => self.wire.send(json!({ "id": id, "result": null })),
            (Some("textDocument/publishDiagnostics"), None) => self.take_published(parameters),
            (Some("$/progress"), None) => self.set_task(
                parameters["token"].to_string(),
                parameters["value"]["kind"] != "end",
            ),
            // rust-analyzer has pauses between its tasks, and says by this when all are over.
            (Some(status @ "experimental/serverStatus"), None) => {
                self.set_task(status.into(), parameters["quiescent"] == false)
            }
            _ => {}
        }
    }

    /// A server that asks for a section that is not there, such as its own name, gets all the
    /// settings.
    fn section(&self, name: Option<&str>) -> &Value {
        match name {
            Some(name) if name.contains('.') || self.settings.get(name).is_some() => name
                .split('.')
                .fold(&self.settings, |value, key| &value[key]),
            _ => &self.settings,
        }
    }

    fn take_published(&mut self, parameters: &Value) {
        let path = parameters["uri"]
            .as_str()
            .and_then(|uri| Url::parse(uri).ok()?.to_file_path().ok());
        if let Some(file) = path.and_then(|path| self.open.get_mut(&path))
            && parameters["version"]
                .as_u64()
                .is_none_or(|version| version == file.version)
        {
            file.published = parameters["diagnostics"].clone();
            file.is_up_to_date = true;
        }
    }

    fn set_task(&mut self, name: String, is_running: bool) {
        if is_running {
            self.tasks.insert(name);
        } else {
            self.tasks.remove(&name);
        }
    }

    fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }
}

/// What has happened to a file on disk, by the protocol's numbers.
#[derive(Clone, Copy)]
pub enum FileEvent {
    Created = 1,
    Changed = 2,
    Deleted = 3,
}

fn uri(path: &Path) -> String {
    Url::from_file_path(path)
        .map(String::from)
        .unwrap_or_default()
}

/// The protocol names most languages by their usual extensions.
fn language(path: &Path) -> String {
    let extension = path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    match extension.as_str() {
        "rs" => "rust",
        "py" | "pyi" => "python",
        "ts" | "mts" | "cts" => "typescript",
        "tsx" => "typescriptreact",
        "js" | "mjs" | "cjs" => "javascript",
        "jsx" => "javascriptreact",
        "rb" => "ruby",
        "cs" => "csharp",
        "cc" | "hpp" => "cpp",
        "h" => "c",
        "sh" => "shellscript",
        other => other,
    }
    .into()
}
