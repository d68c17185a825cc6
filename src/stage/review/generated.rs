//! Recognises the files that a tool writes and nobody reads, which a review shows folded.

use crate::effect::FileDiff;

const ENDINGS: [&str; 12] = [
    ".lock",
    ".lockb",
    ".lockfile",
    "-lock.json",
    "-lock.yaml",
    ".lock.json",
    "npm-shrinkwrap.json",
    "go.sum",
    ".min.js",
    ".min.css",
    ".js.map",
    ".css.map",
];
const MARKS: [&str; 2] = ["@generated", "DO NOT EDIT"];
/// A generator puts its mark within this many lines of the top.
const MARK_LINES: usize = 5;

pub fn is_generated(file: &FileDiff) -> bool {
    let is_marked = file.diff.as_ref().is_some_and(|diff| {
        // A mark that only the change has added must not hide that change to a hand-written file.
        let text = if diff.old.count() > 0 {
            &diff.old
        } else {
            &diff.new
        };
        MARKS
            .iter()
            .any(|mark| text.range(0..MARK_LINES).contains(mark))
    });
    is_marked || ENDINGS.iter().any(|ending| file.path.ends_with(ending))
}
