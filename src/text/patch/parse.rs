//! Reads a patch a line at a time, so that it can be shown while it arrives.

use super::{Action, Chunk, FilePatch};
use crate::text::diff::Kind;
use crate::text::excerpt;

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const ADD: &str = "*** Add File:";
const DELETE: &str = "*** Delete File:";
const UPDATE: &str = "*** Update File:";
const MOVE: &str = "*** Move to:";
const END_OF_FILE: &str = "*** End of File";

/// Why a text is not a patch.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum PatchError {
    #[error("line {number} of the patch (\"{line}\") {problem}")]
    BadLine {
        number: usize,
        line: String,
        problem: &'static str,
    },
    #[error("the patch does not end with \"{END}\", so it may be cut off; send all of it")]
    NotEnded,
    #[error("the patch names no file")]
    Empty,
}

/// How far a patch has come.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Progress {
    #[default]
    Before,
    Inside,
    After,
}

/// The files of a patch, as far as its lines have been read.
#[derive(Default)]
pub struct Parser {
    pub files: Vec<FilePatch>,
    progress: Progress,
    lines_read: usize,
    /// Models leave the mark off a line that is empty.
    bare_empty_lines: usize,
}

pub fn parse(text: &str) -> Result<Vec<FilePatch>, PatchError> {
    let mut parser = Parser::default();
    let mut lines = text.trim_end().lines().peekable();
    while let Some(line) = lines.next() {
        // Anywhere else, an indented end mark may be a line of the file.
        let is_end = lines.peek().is_none() && line.trim() == END;
        parser.push_line(if is_end { END } else { line })?;
    }
    if parser.progress != Progress::After {
        return Err(PatchError::NotEnded);
    }
    if parser.files.is_empty() {
        return Err(PatchError::Empty);
    }
    Ok(parser.files)
}

/// Makes each path of a patch start in this folder.
pub fn in_folder(patch: &str, folder: &str) -> String {
    let mut moved = String::new();
    let mut parser = Parser::default();
    for line in patch.split_inclusive('\n') {
        let header = [ADD, DELETE, UPDATE, MOVE]
            .into_iter()
            .find_map(|mark| Some((mark, parser.unpadded(line).strip_prefix(mark)?)));
        // A bad line is reported when the patch is applied.
        let _ = parser.push_line(line.trim_end_matches(['\r', '\n']));
        match header {
            Some((mark, path)) => {
                moved += &format!(
                    "{mark} {}\n",
                    std::path::Path::new(folder).join(path.trim()).display()
                )
            }
            None => moved += line,
        }
    }
    moved
}

impl Parser {
    /// `line` is without its line end.
    pub fn push_line(&mut self, line: &str) -> Result<(), PatchError> {
        self.lines_read += 1;
        let line = self.unpadded(line);
        let outcome = match self.progress {
            Progress::Before if line.trim() == BEGIN => {
                self.progress = Progress::Inside;
                Ok(())
            }
            Progress::Before | Progress::After if line.trim().is_empty() => Ok(()),
            Progress::Before => Err("should be \"*** Begin Patch\""),
            Progress::After => Err("comes after \"*** End Patch\""),
            Progress::Inside if line.is_empty() => {
                self.bare_empty_lines += 1;
                Ok(())
            }
            Progress::Inside if line.starts_with("***") || line.starts_with("@@") => {
                self.end_chunk();
                self.read_header(line.trim_end())
            }
            Progress::Inside => self.read_content(line),
        };
        outcome.map_err(|problem| PatchError::BadLine {
            number: self.lines_read,
            line: excerpt(line, 80),
            problem,
        })
    }

    /// Takes the indentation off a header. Under an updated file, such a line is one of the file's.
    fn unpadded<'a>(&self, line: &'a str) -> &'a str {
        let is_updating = matches!(
            self.files.last(),
            Some(FilePatch {
                action: Action::Update { .. },
                ..
            })
        );
        if !is_updating && line.trim_start().starts_with("***") {
            line.trim_start()
        } else {
            line
        }
    }

    fn end_chunk(&mut self) {
        if std::mem::take(&mut self.bare_empty_lines) > 0
            && let Some(FilePatch {
                action: Action::Update { chunks, .. },
                ..
            }) = self.files.last_mut()
            && let Some(chunk) = chunks.last_mut().filter(|chunk| !chunk.lines.is_empty())
        {
            chunk.ends_in_bare_line = true;
        }
    }

    fn read_header(&mut self, line: &str) -> Result<(), &'static str> {
        let update = Action::Update {
            move_to: None,
            chunks: Vec::new(),
        };
        for (mark, action) in [
            (ADD, Action::Add(String::new())),
            (DELETE, Action::Delete),
            (UPDATE, update),
        ] {
            if let Some(path) = line.strip_prefix(mark) {
                self.files.push(FilePatch {
                    path: path.trim().into(),
                    action,
                });
                return Ok(());
            }
        }
        if line == END {
            self.progress = Progress::After;
            return Ok(());
        }
        let Some(FilePatch {
            action: Action::Update { move_to, chunks },
            ..
        }) = self.files.last_mut()
        else {
            return Err("needs an \"*** Update File:\" before it");
        };
        if let Some(heading) = line.strip_prefix("@@") {
            if chunks.last().is_none_or(|chunk| !chunk.lines.is_empty()) {
                chunks.push(Chunk::default());
            }
            let heading = without_line_numbers(heading);
            let heading = heading.strip_prefix(' ').unwrap_or(heading);
            if let Some(chunk) = chunks.last_mut()
                && !heading.is_empty()
            {
                chunk.headings.push(heading.into());
            }
        } else if let (Some(path), None) = (line.strip_prefix(MOVE), &move_to) {
            *move_to = Some(path.trim().into());
        } else if let (END_OF_FILE, Some(chunk)) = (line, chunks.last_mut()) {
            chunk.is_at_end = true;
        } else {
            return Err("is no header of this format");
        }
        Ok(())
    }

    fn read_content(&mut self, line: &str) -> Result<(), &'static str> {
        // This is a unified diff's note on a missing newline. A file keeps the ending that it has.
        if line.starts_with("\\ No newline") {
            return Ok(());
        }
        let empty_lines = std::mem::take(&mut self.bare_empty_lines);
        match self.files.last_mut().map(|file| &mut file.action) {
            None => Err("needs an \"*** Add File:\" or \"*** Update File:\" before it"),
            Some(Action::Delete) => Err("follows a deleted file, which takes no lines"),
            Some(Action::Add(text)) => {
                let content = line
                    .strip_prefix('+')
                    .ok_or("has to start with +, as each line of a new file does")?;
                text.extend([&"\n".repeat(empty_lines), content, "\n"]);
                Ok(())
            }
            Some(Action::Update { chunks, .. }) => {
                let marked = [Kind::Same, Kind::Removed, Kind::Added]
                    .into_iter()
                    .find_map(|kind| Some((kind, line.strip_prefix(kind.sign())?)));
                let (kind, content) = marked.ok_or("has to start with a space, - or +")?;
                if chunks.is_empty() {
                    chunks.push(Chunk::default());
                }
                if let Some(chunk) = chunks.last_mut() {
                    chunk
                        .lines
                        .extend(vec![(Kind::Same, String::new()); empty_lines]);
                    chunk.lines.push((kind, content.into()));
                }
                Ok(())
            }
        }
    }
}

/// Models slip into the heading of a unified diff, whose numbers they seldom get right.
fn without_line_numbers(heading: &str) -> &str {
    match heading.split_once("@@") {
        Some((numbers, rest))
            if numbers
                .chars()
                .all(|c| c.is_ascii_digit() || " ,+-".contains(c)) =>
        {
            rest
        }
        _ => heading,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_that_is_no_whole_patch_is_refused_with_its_line() {
        for (body, problem) in [
            (
                "*** Add File: a\nno mark\n*** End Patch",
                "line 3 of the patch (\"no mark\") has to start with +",
            ),
            (
                "*** Update File: a\n@@\nno mark\n*** End Patch",
                "a space, - or +",
            ),
            ("*** Delete File: a\n-x\n*** End Patch", "takes no lines"),
            (
                "*** Add File: a\n*** Move to: b\n*** End Patch",
                "needs an \"*** Update File:\"",
            ),
            (
                "*** Update File: a\n*** Rename: b\n*** End Patch",
                "no header",
            ),
            ("*** Delete File: a\n*** End Patch\nmore", "comes after"),
            ("*** Delete File: a\n", "may be cut off"),
            ("*** End Patch", "names no file"),
        ] {
            let error = parse(&format!("{BEGIN}\n{body}")).unwrap_err().to_string();
            assert!(error.contains(problem), "{error}");
        }
    }

    #[test]
    fn a_header_may_be_indented_unless_it_could_be_a_line_of_the_file() {
        let patch = "*** Begin Patch\n  *** Update File: a\n *** Add File: b\n-x\n *** End Patch\n";
        let files = parse(&in_folder(patch, "d")).unwrap();
        let [
            FilePatch {
                path,
                action: Action::Update { chunks, .. },
            },
        ] = &files[..]
        else {
            panic!("{files:?}")
        };
        assert_eq!(path.replace('\\', "/"), "d/a");
        assert_eq!(chunks[0].old_text(), "*** Add File: b\nx\n");
    }

    #[test]
    fn line_ends_spacing_and_line_numbers_make_no_difference() {
        let plain = "*** Begin Patch\n*** Update File: a\n@@ fn b()\n x\n \n-y\n\n*** Add File: c\n+1\n+\n+2\n*** End Patch\n";
        let sloppy = "\n*** Begin Patch \n*** Update File:a\n@@ -1,3 +1,2 @@ fn b()\n x\n\n-y\n\n*** Add File: c\n+1\n\n+2\n\n*** End Patch";
        assert_eq!(
            parse(&sloppy.replace('\n', "\r\n")).unwrap(),
            parse(plain).unwrap()
        );
    }
}
