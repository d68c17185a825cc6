//! Reads the edits that the user has made in the editor and not saved.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::Duration;

use agent_client_protocol_schema::v1::{
    ReadTextFileRequest, ReadTextFileResponse, WriteTextFileRequest,
};
use serde::Serialize;
use serde_json::Value;

use super::content::sendable;
use super::requests::{Requests, Waiter};
use crate::lock;
use crate::text::file::TextFile;
use crate::text::lines::Lines;
use crate::text::merge::merge;
use crate::tools::Editor;

const PATIENCE: Duration = Duration::from_secs(2);
/// An editor may take this long to notice that a file has changed on disk.
const RELOAD_TIME: Duration = Duration::from_secs(2);
/// Beyond this many, the files that have no unsaved edits are forgotten.
const MAX_FILES_KEPT: usize = 100;

/// One session's view of the editor's buffers.
pub struct Buffers {
    requests: Requests,
    can_write: bool,
    /// The agent is made with its buffers, and so before its session has an id.
    pub session: OnceLock<String>,
    known: Mutex<HashMap<PathBuf, Known>>,
}

/// What is known of one buffer.
#[derive(Clone)]
struct Known {
    /// What differs from this text in the buffer is an unsaved edit. The file on disk cannot tell
    /// that, since a buffer may lag behind it.
    base: Arc<Lines>,
    /// What we have put on disk since. An editor loads that by itself, unless the buffer is
    /// modified.
    newer_base: Option<Arc<Lines>>,
    /// The buffer as it was last read.
    text: Arc<Lines>,
    /// The editor counts the buffer as modified, even if we have saved its edits.
    is_modified: bool,
}

impl Known {
    fn unmodified(text: &Arc<Lines>) -> Self {
        Self {
            base: Arc::clone(text),
            newer_base: None,
            text: Arc::clone(text),
            is_modified: false,
        }
    }

    /// Returns the file with the buffer's edits, or `None` if the two conflict.
    fn merge(&mut self, buffer: &Arc<Lines>, on_disk: &Arc<Lines>) -> Option<String> {
        if buffer.text() == on_disk.text() {
            *self = Self::unmodified(on_disk);
        }
        self.text = Arc::clone(buffer);
        if let Some(newer) = &self.newer_base {
            let has_loaded_it = match merge(&self.base, newer, buffer) {
                Ok(merged) => merged == buffer.text(),
                // The user has edited the lines that we changed, and so has seen them.
                Err(_) => true,
            };
            if has_loaded_it {
                self.base = Arc::clone(newer);
                self.newer_base = None;
            }
        }
        self.is_modified |= buffer.text() != self.base.text();
        merge(&self.base, on_disk, buffer).ok()
    }
}

impl Buffers {
    pub fn new(requests: Requests, can_write: bool) -> Self {
        Self {
            requests,
            can_write,
            session: OnceLock::new(),
            known: Mutex::default(),
        }
    }

    fn read(&self, path: &Path) -> Option<Arc<Lines>> {
        let request = ReadTextFileRequest::new(self.session.get()?.clone(), sendable(path));
        let answer = self.call("fs/read_text_file", request)?;
        let response: ReadTextFileResponse = serde_json::from_value(answer).ok()?;
        Some(Arc::clone(
            TextFile::decode(response.content.into())?.view(),
        ))
    }

    /// Returns whether the editor has taken the text.
    fn write(&self, path: &Path, text: String) -> bool {
        let Some(session) = self.session.get().filter(|_| self.can_write) else {
            return false;
        };
        let request = WriteTextFileRequest::new(session.clone(), sendable(path), text);
        self.call("fs/write_text_file", request).is_some()
    }

    fn call(&self, method: &str, request: impl Serialize) -> Option<Value> {
        let (sender, answer) = mpsc::channel();
        self.requests.send(method, request, Waiter::Thread(sender));
        answer.recv_timeout(PATIENCE).ok()
    }
}

impl Editor for Buffers {
    fn with_unsaved_edits(&self, path: &Path, on_disk: &Arc<Lines>) -> Option<Arc<Lines>> {
        let buffer = self.read(path)?;
        let mut known = lock(&self.known);
        if known.len() > MAX_FILES_KEPT {
            known.retain(|_, file| file.is_modified);
        }
        if !known.contains_key(path) && buffer.text() != on_disk.text() && has_just_changed(path) {
            return None;
        }
        let file = known
            .entry(path.into())
            .or_insert_with(|| Known::unmodified(on_disk));
        let merged = file.merge(&buffer, on_disk)?;
        (merged != on_disk.text()).then(|| Arc::new(Lines::new(merged)))
    }

    fn note_saved(&self, path: &Path) {
        if let Some(file) = lock(&self.known).get_mut(path) {
            file.base = Arc::clone(&file.text);
            file.newer_base = None;
        }
    }

    /// The buffer is read once more, so that nothing which was typed meanwhile is overwritten.
    fn show_change(&self, path: &Path, on_disk: &Arc<Lines>) {
        let Some(mut file) = lock(&self.known).get(path).cloned() else {
            return;
        };
        let merged = self
            .read(path)
            .and_then(|buffer| file.merge(&buffer, on_disk));
        if !file.is_modified {
            file.newer_base = Some(Arc::clone(on_disk));
        } else if merged.is_some_and(|text| self.write(path, text)) {
            file.base = Arc::clone(on_disk);
            file.newer_base = None;
        }
        lock(&self.known).insert(path.into(), file);
    }
}

/// A buffer may then differ from its file only because the editor has yet to notice.
fn has_just_changed(path: &Path) -> bool {
    let modified = path.metadata().and_then(|found| found.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < RELOAD_TIME))
}

impl std::fmt::Debug for Buffers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Buffers").field(&self.session).finish()
    }
}
