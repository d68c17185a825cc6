//! Undo, redo and rewind.

mod basics;
// These need modes, links, and names that only Unix has.
#[cfg(unix)]
mod exact;
#[cfg(unix)]
mod random;
mod room;
mod sessions;
#[cfg(target_os = "linux")]
mod watched;

use std::path::PathBuf;

use crate::support::*;

/// A turn in `full` mode, in the newest session if there is one.
#[track_caller]
pub fn unasked(world: &World, answers: impl IntoIterator<Item = Answer>) -> Run {
    let mut arguments = vec!["--mode", "full", "go"];
    if !world.message_files().is_empty() {
        arguments.push("--continue");
    }
    world.run(&arguments, answers).ends_with(0)
}

/// Checks that the turn changes something, that undo takes it back exactly, and that redo makes it
/// again.
#[track_caller]
pub fn round_trip(world: &World, answers: impl IntoIterator<Item = Answer>) -> Run {
    let before = snapshot(&world.project);
    let run = unasked(world, answers);
    let after = snapshot(&world.project);
    assert_ne!(before, after, "{}", run.stdout);
    for (command, expected) in [("undo", &before), ("redo", &after), ("undo", &before)] {
        let said = world.redraft(&[command]).ends_with(0).stdout;
        let wrong = differences(&snapshot(&world.project), expected);
        assert!(
            wrong.is_empty(),
            "{wrong:?} differ after:\n{said}\n{}",
            run.stdout
        );
    }
    run
}

/// The files that hold what recorded changes have replaced.
fn copies(world: &World) -> Vec<PathBuf> {
    let mut files = walk(&world.home.join("projects"));
    files.retain(|path| path.parent().unwrap().ends_with("copies"));
    files
}
