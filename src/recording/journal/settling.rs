//! Closes the journal's entries with what their paths have come to hold.

use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::Journal;
use super::entries::Touch;
use super::git::folder_with_data;
use super::segment::Segment;
use crate::files::{FileStamp, Node, is_real};
use crate::lock;
use crate::recording::context::RecordContext;
use crate::recording::log::{HEARTBEAT, Line};
use crate::recording::places::Place;
use crate::tree::FileState;

/// Open entries are looked at this often, which is far quicker than anyone saves over a change.
const TICK: Duration = Duration::from_millis(15);
/// A new file's content serves only to show it, so no more than this many of them are kept.
const MAX_NEW_BASES: usize = 200;

/// An open entry, as it was when a pass began.
struct Open {
    real: PathBuf,
    place: Place,
    touch: Touch,
    before: FileState,
    keeps_base: bool,
}

/// What an open entry's path has turned out to hold.
struct Found {
    state: FileState,
    stamp: Option<FileStamp>,
}

/// Whether an entry that may still change is settled too.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wait {
    ForWriters,
    No,
}

/// Settles entries beside a command, until that has ended. The files are read with no lock held, so
/// the command does not wait for that.
pub fn run(journal: &Journal, wakes: &Receiver<()>) {
    let mut last_heartbeat = Instant::now();
    while wakes.recv().is_ok() {
        loop {
            std::thread::sleep(TICK);
            let (context, id, open) = match &mut lock(&journal.0).segment {
                Some(segment) if !segment.entries.open.is_empty() => (
                    segment.context.clone(),
                    segment.log.id.clone(),
                    open_entries(segment),
                ),
                _ => break,
            };
            let found = look_at(&open, Wait::ForWriters, &context);
            if let Some(segment) = &mut lock(&journal.0).segment
                && segment.log.id == id
            {
                close(segment, open, found);
                if last_heartbeat.elapsed() > HEARTBEAT {
                    last_heartbeat = Instant::now();
                    segment.log.touch();
                }
            }
        }
    }
}

pub fn settle_all(segment: &mut Segment) {
    let open = open_entries(segment);
    let found = look_at(&open, Wait::No, &segment.context);
    close(segment, open, found);
}

fn open_entries(segment: &Segment) -> Vec<Open> {
    let mut new_bases = segment.new_bases;
    let mut open = Vec::new();
    for (real, touch) in &segment.entries.open {
        if let Some(entry) = segment.entries.get(real) {
            let is_new = entry.before == FileState::Absent;
            new_bases += usize::from(is_new && !entry.place.is_unread);
            open.push(Open {
                real: real.clone(),
                place: entry.place.clone(),
                touch: *touch,
                before: entry.before.clone(),
                keeps_base: !is_new || new_bases <= MAX_NEW_BASES,
            });
        }
    }
    open
}

/// Gives `None` for an entry that has to stay open.
fn look_at(open: &[Open], wait: Wait, context: &RecordContext) -> Vec<Option<Found>> {
    let mut real_folders: HashMap<&Path, bool> = HashMap::default();
    let mut all = Vec::new();
    for entry in open {
        let folder = entry.real.parent().unwrap_or(&entry.real);
        // What lies behind a link that has taken a folder's place is not this path's.
        let is_there = *real_folders
            .entry(folder)
            .or_insert_with(|| is_real(folder));
        let stamp = is_there.then(|| FileStamp::at(&entry.real)).flatten();
        if wait == Wait::ForWriters && entry.touch.may_go_on(&entry.real, stamp.as_ref()) {
            all.push(None);
            continue;
        }
        let node = entry
            .place
            .read(&entry.real, stamp.as_ref(), context.max_file_bytes);
        let state = node.state();
        if let Node::File { bytes, .. } = &node
            && entry.keeps_base
            && !state.has_same_content(&entry.before)
        {
            context.blobs.put_base(bytes);
        }
        // A writer may have finished between the look at the stamp and the look for writers.
        let is_steady = wait == Wait::No || !is_there || FileStamp::at(&entry.real) == stamp;
        all.push(is_steady.then_some(Found { state, stamp }));
    }
    all
}

fn close(segment: &mut Segment, open: Vec<Open>, found: Vec<Option<Found>>) {
    let Segment {
        entries,
        git,
        log,
        context,
        new_bases,
        ..
    } = segment;
    let mut changes = Vec::new();
    for (Open { real, touch, .. }, found) in open.into_iter().zip(found) {
        // A command may have come back to the path meanwhile.
        if let Some(Found { state, stamp }) = found
            && entries.open.get(&real) == Some(&touch)
            && let Some(entry) = entries.get_mut(&real)
        {
            *new_bases +=
                usize::from(entry.before == FileState::Absent && state.digest().is_some());
            entry.may_be_shared |= touch.may_have_shared(stamp.as_ref());
            entry.after = state;
            entry.stamps.1 = stamp;
            changes.push(entry.change());
            entries.open.remove(&real);
        }
    }
    let is_busy = |git_folder: &Path| {
        entries.open.keys().any(|real| {
            entries
                .get(real)
                .is_some_and(|entry| folder_with_data(real, &entry.place) == Some(git_folder))
        })
    };
    git.settle(is_busy, log);
    context.write_log.add(&changes);
    log.add(changes.into_iter().map(Line::Changed));
}
