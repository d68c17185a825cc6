//! Saves a long output with its session, and gives the model its start, its end and its path.

use std::sync::Arc;

use crate::agent::env::Setup;
use crate::conversation::Report;
use crate::session::SavedOutput;
use crate::text::{cause, head, size, tail};

const MAX_SHOWN_BYTES: usize = 16_000;

/// `room` is the most that any result may take. The output has been masked.
pub async fn shorten(report: &mut Report, room: usize, setup: &Arc<Setup>, session_id: &str) {
    let room = room.min(MAX_SHOWN_BYTES);
    if report.for_model.output.len() <= room {
        return;
    }
    let whole = std::mem::take(&mut report.for_model.output);
    let saved = SavedOutput::of(&setup.launch.project, session_id);
    let setup = Arc::clone(setup);
    let (output, advice, path) = crate::blocking(move || {
        let extent = format!(
            "{} lines, {}",
            whole.lines().count(),
            size(whole.len() as u64)
        );
        match saved.add(&whole, setup.settings().limits.output_bytes) {
            Ok(path) => {
                let path = path.to_string_lossy().into_owned();
                let advice = format!(" Use read_file or search_files on all {extent} in {path} ");
                let note = format!("[The middle is left out.{advice}]");
                (around(&whole, &note, room), Some(advice), Some(path))
            }
            Err(error) => {
                let note = format!(
                    "[The middle of {extent} is left out, and cannot be saved: {}.]",
                    cause(&error)
                );
                (around(&whole, &note, room), None, None)
            }
        }
    })
    .await;
    report.for_model.output = output;
    report.for_screen.model_notes.extend(advice);
    report.for_screen.saved_output = path;
}

/// The end usually has the verdict, so it gets more room. Both parts are cut between lines if they
/// can be.
fn around(whole: &str, note: &str, room: usize) -> String {
    let room = room.saturating_sub(note.len() + 2);
    let start = head(whole, room / 3);
    let end = tail(whole, room - room / 3);
    let start = start
        .rsplit_once('\n')
        .map(|(lines, _)| lines)
        .filter(|lines| lines.len() > start.len() / 2)
        .unwrap_or(start);
    let end = end
        .split_once('\n')
        .map(|(_, lines)| lines)
        .filter(|lines| lines.len() > end.len() / 2)
        .unwrap_or(end);
    format!("{start}\n{note}\n{end}")
}
