//! Tells a model that has not seen the conversation of a task and its changes.

use crate::agent::state::Transcript;
use crate::effect::FileDiff;
use crate::text::{count, shorten};

const CONTEXT_LINES: usize = 3;
const MAX_FILES_NAMED: usize = 300;
const MAX_PROMPTS: usize = 5;
const MAX_PROMPT_BYTES: usize = 2000;

/// What the user has asked of the agent last, oldest first.
pub fn prompts(transcript: &Transcript) -> Vec<&str> {
    let prompts = transcript
        .recent()
        .iter()
        .rev()
        .filter_map(|message| message.prompt());
    let tasks = prompts
        .filter(|prompt| prompt.is_task())
        .map(|prompt| prompt.text.as_str());
    let mut tasks = Vec::from_iter(tasks.take(MAX_PROMPTS));
    tasks.reverse();
    tasks
}

pub fn task(transcript: &Transcript) -> String {
    let mut text = String::new();
    for prompt in prompts(transcript) {
        text += &format!(
            "[The user asked]\n{}\n\n",
            shorten(prompt, MAX_PROMPT_BYTES)
        );
    }
    text
}

/// The files whose diffs do not fit in `room` are only named.
pub fn changes(files: &[FileDiff], room: usize) -> String {
    let mut text = String::from("[The changes]\n");
    for FileDiff { path, label, diff } in files.iter().take(MAX_FILES_NAMED) {
        text += &format!("\n--- {path} {label}\n");
        match diff {
            Some(diff) if text.len() < room => {
                text += &diff.patch(CONTEXT_LINES, room - text.len())
            }
            Some(diff) => text += &format!("[{}. There is no room for its diff.]\n", diff.counts()),
            None => {}
        }
    }
    if files.len() > MAX_FILES_NAMED {
        text += &format!(
            "\n[{} are not shown.]",
            count(files.len() - MAX_FILES_NAMED, "more file")
        );
    }
    text
}
