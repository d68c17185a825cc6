//! Remembers the prompts typed in a project, across its sessions.

use std::collections::HashSet;
use std::io::Write;
use std::path::PathBuf;

use crate::disk;
use crate::project::Project;

const MAX_FILE_BYTES: u64 = 500_000;
const MAX_PROMPT_BYTES: usize = 20_000;

/// The history is a file with one JSON string a line. It is only a convenience, so a line that a
/// crash tore is skipped, and a failure to write is let go.
#[derive(Clone, Debug)]
pub struct PromptHistory(PathBuf);

impl PromptHistory {
    pub fn of(project: &Project) -> Self {
        Self(project.prompt_history_file())
    }

    pub fn add(&self, prompt: &str) {
        if prompt.len() > MAX_PROMPT_BYTES {
            return;
        }
        let Ok(mut file) = disk::open_log(&self.0, MAX_FILE_BYTES) else {
            return;
        };
        // The newline comes first, so that it ends a torn line.
        let _ = file.write_all(format!("\n{}", serde_json::Value::from(prompt)).as_bytes());
    }

    pub fn newest_first(&self) -> Vec<String> {
        let files = [disk::earlier_log(&self.0), self.0.clone()]
            .map(|path| disk::load(&path).unwrap_or_default())
            .concat();
        let prompts = files
            .rsplit(|&byte| byte == b'\n')
            .filter_map(|line| serde_json::from_slice::<String>(line).ok());
        let mut seen = HashSet::new();
        prompts
            .filter(|prompt| seen.insert(prompt.clone()))
            .collect()
    }
}
