//! Defines what redraft itself tells the model. It goes in messages, because the system prompt must
//! not change.

use std::collections::BTreeSet;
use std::path::Path;

use crate::agent::protocol::Frontend;
use crate::agent::state::Transcript;
use crate::conversation::{Message, Step};
use crate::guidance::{Instructions, Origin};
use crate::secrets::Secrets;
use crate::worktree::Worktree;

/// Tells the model of the jobs that have ended since it last heard of them.
pub async fn add_job_endings(
    transcript: &mut Transcript,
    worktree: &Worktree,
    frontend: &Frontend,
) {
    for note in worktree.take_job_endings() {
        transcript.record(Message::Note(note), frontend).await;
    }
}

/// Gives the model the instructions of the folders that the messages from `since` on have reached,
/// unless it has them.
pub async fn add_nested_instructions(
    transcript: &mut Transcript,
    since: usize,
    secrets: &Secrets,
    worktree: &Worktree,
    frontend: &Frontend,
) {
    let workspace = worktree.workspace();
    let mut folders = BTreeSet::new();
    for seen in transcript.recent()[since..]
        .iter()
        .flat_map(|message| message.seen())
    {
        for folder in Path::new(&seen.path).ancestors().skip(1) {
            if folder.is_relative() && !folder.as_os_str().is_empty() {
                folders.insert(workspace.root().join(folder));
            }
        }
    }
    if folders.is_empty() {
        return;
    }
    let (found, warnings) = crate::blocking(move || {
        let mut instructions = Instructions::new(&workspace);
        for folder in folders {
            instructions.add_folder(&folder, Origin::Repository);
        }
        let paths = instructions
            .files
            .iter()
            .map(|file| workspace.path_for_commands(file).display().to_string());
        (
            Vec::from_iter(paths.zip(instructions.texts)),
            instructions.warnings,
        )
    })
    .await;
    for warning in warnings {
        frontend.warn_once(warning);
    }
    for (path, mut text) in found {
        // The conversation holds them masked.
        secrets.mask(&mut text);
        // A compaction's summary may hold them too.
        let is_known = transcript
            .window()
            .steps
            .iter()
            .any(|step| matches!(step, Step::Note(note) if note.contains(&text)));
        if !is_known {
            transcript
                .record(Message::Instructions { path, text }, frontend)
                .await;
        }
    }
}
