//! Remembers the prompts typed in a project, across its sessions.

use std::collections::HashSet;
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::disk;
use crate::project::Project;

const MAX_FILE_BYTES: u64 = 500_000;
const MAX_PROMPT_BYTES: usize = 20_000;

/// The history is a file with one JSON value a line. It is only a convenience, so a line that a
/// crash tore is skipped, and a failure to write is let go.
#[derive(Clone, Debug)]
pub struct PromptHistory(PathBuf);

/// One line of the history.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Line {
    OfSession {
        session: String,
        text: String,
    },
    /// Format 1 did not name the session.
    Text(String),
}

impl PromptHistory {
    pub fn of(project: &Project) -> Self {
        Self(project.prompt_history_file())
    }

    pub fn add(&self, session: &str, prompt: &str) {
        if prompt.len() > MAX_PROMPT_BYTES {
            return;
        }
        let Ok(mut file) = disk::open_log(&self.0, MAX_FILE_BYTES) else {
            return;
        };
        // The newline comes first, so that it ends a torn line.
        let line = Line::OfSession {
            session: session.into(),
            text: prompt.into(),
        };
        let _ = file.write_all(format!("\n{}", serde_json::json!(line)).as_bytes());
    }

    /// Removes what was typed in a session, whose stored prompts are `texts`.
    pub fn forget(&self, id: &str, texts: &[String]) {
        let stays = |line: &&[u8]| match serde_json::from_slice(line) {
            Ok(Line::OfSession { session, .. }) => session != id,
            Ok(Line::Text(text)) => !texts.contains(&text),
            Err(_) => false,
        };
        for path in [disk::earlier_log(&self.0), self.0.clone()] {
            if let Ok(bytes) = disk::load(&path) {
                let lines = Vec::from_iter(bytes.split(|&byte| byte == b'\n').filter(stays));
                let _ = disk::store(&path, &lines.join(&b'\n'));
            }
        }
    }

    pub fn newest_first(&self) -> Vec<String> {
        let files = [disk::earlier_log(&self.0), self.0.clone()]
            .map(|path| disk::load(&path).unwrap_or_default())
            .join(&b'\n');
        let prompts = files
            .rsplit(|&byte| byte == b'\n')
            .filter_map(|line| serde_json::from_slice(line).ok())
            .map(|(Line::OfSession { text, .. } | Line::Text(text))| text);
        let mut seen = HashSet::new();
        prompts
            .filter(|prompt| seen.insert(prompt.clone()))
            .collect()
    }
}
