//! Asks the configured language servers about changes. Each is started when it is first needed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::Worktree;
use super::commands::{Sandbox, StartError, start_language_server};
use super::context::RunContext;
use crate::config::LanguageServer;
use crate::conversation::{Message, UndoRecord};
use crate::effect::FileChange;
use crate::files::Node;
use crate::lsp::{self, CodeError, Edit, FileEvent, Findings, Server};
use crate::process::sandbox;
use crate::tree::FileState;
use crate::{disk, lock};

/// What takes longer is told later.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
/// A server that has failed this often is left alone until its settings change.
const MAX_STARTS: u32 = 3;
const MAX_FILES: usize = 50;
const MAX_FILE_BYTES: usize = 1_000_000;

/// The language servers of one worktree, by their names.
#[derive(Clone, Default)]
pub struct LanguageServers {
    slots: Arc<tokio::sync::Mutex<HashMap<String, Slot>>>,
    /// These are of changes that have landed, and were not complete in time for the call's result.
    late: Arc<Mutex<Vec<Diagnostics>>>,
}

/// One configured server, which may not be running.
struct Slot {
    settings: LanguageServer,
    starts: u32,
    running: Option<Running>,
}

/// A server with what it runs in, which has to last as long as it does.
struct Running {
    server: Server,
    /// This is the one place where the server may build.
    _folder: tempfile::TempDir,
    /// The session that started the server may close before the others that use it.
    _sandbox: Arc<Sandbox>,
}

/// The errors in one set of changes, as they come in from every server that knows one of the files.
#[derive(Clone, Default)]
pub struct Diagnostics {
    parts: Vec<Part>,
    /// There is a warning here for each server that could not be started.
    not_started: Vec<String>,
}

/// One server's share of the diagnostics.
#[derive(Clone)]
struct Part {
    server: String,
    findings: watch::Receiver<Option<Findings>>,
    wait_until: Instant,
}

impl LanguageServers {
    pub fn with_own_late_errors(&self) -> Self {
        Self {
            slots: Arc::clone(&self.slots),
            late: Arc::default(),
        }
    }

    pub async fn stop(&self) {
        for (_, slot) in self.slots.lock().await.drain() {
            if let Some(running) = slot.running {
                running.server.stop().await;
            }
        }
    }
}

impl Worktree {
    /// Asks the language servers which errors these changes introduce. The changes need not be on
    /// disk.
    pub async fn diagnose<'a>(
        &self,
        changes: impl Iterator<Item = &'a FileChange> + Clone,
        context: &RunContext<'_>,
    ) -> Diagnostics {
        let deadline = Instant::now() + LONGEST_WAIT;
        let configured = &context.settings.lsp;
        let mut slots = self.language_servers.slots.lock().await;
        slots.retain(|name, slot| configured.get(name) == Some(&slot.settings));
        let mut diagnostics = Diagnostics::default();
        for (name, settings) in configured {
            let known = changes
                .clone()
                .filter(|change| settings.checks(change.location.real()));
            let edits: Vec<Edit> = known
                .filter_map(|change| as_edit(change, self))
                .take(MAX_FILES)
                .collect();
            if edits.is_empty() {
                continue;
            }
            let slot = slots.entry(name.clone()).or_insert_with(|| Slot {
                settings: settings.clone(),
                starts: 0,
                running: None,
            });
            match slot.server(self, context).await {
                Ok(Some(server)) => diagnostics.parts.push(Part {
                    server: name.clone(),
                    // One that is behind already would hold up every change for as long as it
                    // loads.
                    wait_until: if server.is_busy() {
                        Instant::now()
                    } else {
                        deadline
                    },
                    findings: server.check(edits),
                }),
                Ok(None) | Err(StartError::Stopped) => {}
                Err(error) => diagnostics
                    .not_started
                    .push(failure(name, &error.to_string())),
            }
        }
        diagnostics
    }

    /// Has the servers look again at the files that a message has changed or read.
    pub async fn tell_language_servers(&self, message: &Message) {
        let slots = self.language_servers.slots.lock().await;
        if slots.is_empty() {
            return;
        }
        let root = self.workspace().working_folder(None);
        let mut files = Vec::new();
        for seen in message.seen() {
            files.push((root.join(&seen.path), FileEvent::Changed));
        }
        let changes = message
            .undo_record()
            .into_iter()
            .flat_map(UndoRecord::changes);
        for (_, change) in changes.filter(|(made_in, _)| *made_in == self.id()) {
            let event = match (&change.before, &change.after) {
                (FileState::Absent, _) => FileEvent::Created,
                (_, FileState::Absent) => FileEvent::Deleted,
                _ => FileEvent::Changed,
            };
            files.push((root.join(change.shown_path()), event));
        }
        if files.is_empty() {
            return;
        }
        for Running { server, .. } in slots.values().filter_map(|slot| slot.running.as_ref()) {
            server.tell_of_files(files.clone());
        }
    }

    pub fn keep_late_diagnostics(&self, diagnostics: Diagnostics) {
        lock(&self.language_servers.late).push(diagnostics);
    }

    /// Takes those of the late diagnostics that are complete now.
    pub fn take_late_diagnostics(&self) -> Vec<Diagnostics> {
        lock(&self.language_servers.late)
            .extract_if(.., |diagnostics| diagnostics.is_over())
            .collect()
    }
}

impl Slot {
    async fn server(
        &mut self,
        worktree: &Worktree,
        context: &RunContext<'_>,
    ) -> Result<Option<&Server>, StartError> {
        self.running.take_if(|running| running.server.has_ended());
        if self.running.is_none() && self.starts < MAX_STARTS {
            self.starts += 1;
            let root = worktree.workspace().working_folder(None);
            // A repository that was just cloned may bring any program, which only a sandbox holds back.
            let own_programs = sandbox::check().is_ok().then_some(root.as_path());
            let LanguageServer {
                command, settings, ..
            } = lsp::fitted(&self.settings, own_programs);
            let cannot_start = |error| StartError::Spawn(command.join(" "), error);
            let folder = disk::scratch_folder().map_err(cannot_start)?;
            let child = start_language_server(&command, folder.path(), worktree, context).await?;
            let server = Server::new(child, root, settings.into()).map_err(cannot_start)?;
            self.running = Some(Running {
                server,
                _folder: folder,
                _sandbox: Arc::clone(&worktree.sandbox),
            });
        }
        Ok(self.running.as_ref().map(|running| &running.server))
    }
}

impl Diagnostics {
    /// Returns when all servers have answered, or have had their time. Waiting again adds no time to that.
    pub async fn wait(&self) {
        for part in &self.parts {
            let _ = timeout_at(
                part.wait_until,
                part.findings.clone().wait_for(Option::is_some),
            )
            .await;
        }
    }

    pub async fn wait_until_over(&self) {
        for part in &self.parts {
            let _ = part.findings.clone().wait_for(Option::is_some).await;
        }
    }

    pub fn is_over(&self) -> bool {
        // The second is true once the server has been stopped.
        self.parts
            .iter()
            .all(|part| part.findings.borrow().is_some() || part.findings.has_changed().is_err())
    }

    /// The errors that have been found so far.
    pub fn errors(&self) -> Vec<CodeError> {
        let found = self
            .parts
            .iter()
            .filter_map(|part| part.findings.borrow().clone()?.ok());
        found.flatten().collect()
    }

    /// A warning for each server that has failed.
    pub fn failures(&self) -> Vec<String> {
        let failed = |part: &Part| {
            Some(failure(
                &part.server,
                &part.findings.borrow().clone()?.err()?,
            ))
        };
        let failures = self.parts.iter().filter_map(failed);
        self.not_started.iter().cloned().chain(failures).collect()
    }
}

fn failure(server: &str, why: &str) -> String {
    format!(
        "the language server {server} checks nothing, because {why}. Install or mend it, or remove \
         [lsp.{server}]"
    )
}

fn as_edit(change: &FileChange, worktree: &Worktree) -> Option<Edit> {
    let is_text_file =
        matches!(&change.after, Node::File { bytes, .. } if bytes.len() <= MAX_FILE_BYTES);
    if !is_text_file || !change.location.is_inside() {
        return None;
    }
    // A staged change has its location in the project, and a tool's has it in the stage.
    let project = worktree.project_files.workspace();
    let relative = project.relative(change.location.in_project())?;
    Some(Edit {
        path: worktree.workspace().working_folder(None).join(relative),
        shown: change.location.shown().into(),
        diff: change.diff()?,
    })
}
