//! Notices when a command changes a file that acts beyond the turn.

use std::path::Path;
use std::sync::Mutex;

use crate::files::FileDigests;

/// A command could change these to act later, outside any sandbox, or to widen what the model sees.
const WATCHED: [&str; 3] = [".git/hooks", ".git/config", ".redraftignore"];

/// The watched files, as they were before the commands that are running now.
#[derive(Default)]
pub struct Watch(Mutex<Option<FileDigests>>);

impl Watch {
    /// Starts to watch, unless a running job has kept the watch going.
    pub async fn begin(&self, root: &Path) {
        if crate::lock(&self.0).is_none() {
            let now = digests(root).await;
            *crate::lock(&self.0) = Some(now);
        }
    }

    /// Ends the watch, and returns a warning if any of the files has changed.
    pub async fn end(&self, root: &Path) -> Option<String> {
        let before = crate::lock(&self.0).take()?;
        let now = digests(root).await;
        let mut changed = before.differences(&now);
        changed.retain(|name| !name.ends_with(".sample"));
        if changed.is_empty() {
            return None;
        }
        Some(format!(
            "a command changed {}; check that you want that, since it acts beyond this turn",
            changed.join(", ")
        ))
    }
}

async fn digests(root: &Path) -> FileDigests {
    let root = root.to_owned();
    crate::blocking(move || FileDigests::of(&root, &WATCHED)).await
}
