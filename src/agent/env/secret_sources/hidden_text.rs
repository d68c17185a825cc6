//! Learns the lines of the files that `.redraftignore` hides, as they are and as they have been in git.

use std::path::PathBuf;
use std::sync::Mutex;

use super::project_search::{MAX_READ_BYTES, fingerprint, read_visible_files};
use crate::files::{Fingerprint, read_text};
use crate::lock;
use crate::secrets::HiddenLines;
use crate::text::file::TextFile;
use crate::workspace::{Depth, PastVersions, Workspace};

/// What has been read of the hidden files.
#[derive(Default)]
pub struct HiddenText {
    /// All the rest was read under these rules.
    rules: Vec<String>,
    files: Vec<(PathBuf, Fingerprint)>,
    past: PastVersions,
    past_lines: HiddenLines,
    past_bytes: u64,
}

impl HiddenText {
    /// Returns the lines that only hidden files have, unless those are as they were.
    pub fn catch_up(&mut self, files: Vec<PathBuf>, workspace: &Workspace) -> Option<HiddenLines> {
        let rules = workspace.hidden().as_gitignore(workspace.top());
        let has_new_rules = rules != self.rules;
        if has_new_rules {
            *self = Self {
                rules,
                ..Self::default()
            };
        }
        let has_new_versions = self.read_new_commits(Depth::Recent, workspace);
        let files = Vec::from_iter(
            files
                .into_iter()
                .map(|file| (file.clone(), fingerprint(&file))),
        );
        let is_same =
            files == self.files && files.iter().all(|(_, fingerprint)| fingerprint.is_known());
        self.files = files;
        (has_new_rules || has_new_versions || !is_same).then(|| self.lines(workspace))
    }

    /// Returns the lines that only hidden files have, if the whole history adds any.
    pub fn catch_up_with_history(&mut self, workspace: &Workspace) -> Option<HiddenLines> {
        let has_new_versions = self.read_new_commits(Depth::Whole, workspace);
        has_new_versions.then(|| self.lines(workspace))
    }

    /// Returns whether any had a new version of a hidden file.
    fn read_new_commits(&mut self, depth: Depth, workspace: &Workspace) -> bool {
        let before = self.past_bytes;
        if let Some(repository) = workspace.repository()
            && workspace.hides_anything()
        {
            self.past.search(
                repository,
                workspace.hidden(),
                depth,
                MAX_READ_BYTES,
                &mut |bytes| {
                    self.past_bytes += bytes.len() as u64;
                    if let Some(file) = TextFile::decode(bytes.into()) {
                        self.past_lines.add_lines_of(file.view().text());
                    }
                    self.past_bytes < MAX_READ_BYTES
                },
            );
        }
        self.past_bytes != before
    }

    fn lines(&self, workspace: &Workspace) -> HiddenLines {
        let mut lines = self.past_lines.clone();
        let mut room = MAX_READ_BYTES;
        for (file, _) in &self.files {
            if let Ok(Some(file)) = read_text(file, "", room) {
                room = room.saturating_sub(file.bytes().len() as u64);
                lines.add_lines_of(file.view().text());
            }
        }
        if lines.is_empty() {
            return lines;
        }
        let lines = Mutex::new(lines);
        read_visible_files(workspace, |text| {
            let mut lines = lock(&lines);
            lines.remove_lines_of(text);
            !lines.is_empty()
        });
        std::mem::take(&mut lock(&lines))
    }
}
