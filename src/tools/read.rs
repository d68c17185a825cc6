//! Implements `read_file`, which gives a text file in pages, or an image.

use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::parse;
use super::context::{Context, ToolError};
use super::tool::{NOTE_BYTES, Proposal, Tool, ToolKind, spec};
use super::{missing, notebook};
use crate::conversation::{Image, Page, Report, Seen, ToolSpec};
use crate::effect::ReadPurpose;
use crate::files::decode;
use crate::text::lines::Lines;
use crate::text::{count, head, size};

/// The tool `read_file`.
pub struct ReadFile;

/// The arguments of `read_file`.
#[derive(Deserialize)]
struct Arguments {
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

impl Tool for ReadFile {
    fn spec(&self) -> ToolSpec {
        let properties = json!({
            "path": { "type": "string" },
            "offset": { "type": "integer", "description": "First line, counted from 1" },
            "limit": { "type": "integer", "description": "Number of lines" },
        });
        spec(
            "read_file",
            "Read a text file or an image. A long file comes in pages.",
            &["path"],
            properties,
        )
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Read
    }

    fn propose(&self, arguments: &Value, context: &Context) -> Result<Proposal, ToolError> {
        let Arguments {
            path,
            offset,
            limit,
        } = parse(arguments)?;
        let location = context.workspace.locate(&path)?;
        let path = location.shown();
        let readable = context.readable(&location, ReadPurpose::Look)?;
        let Some(bytes) = context
            .workspace
            .read_bytes(&readable, context.limits.file_bytes())?
        else {
            return Err(missing::error(&location, context));
        };
        if let Some(image) = Image::of(&bytes) {
            return Ok(Report::ok(format!("{path} is an image."), "image")
                .with_images(vec![image])
                .into());
        }
        if bytes.starts_with(b"%PDF-") {
            let quoted = shlex::try_quote(path).unwrap_or_default();
            return Err(ToolError::new(format!(
                "{path} is a PDF; for its text, run the command `pdftotext -layout {quoted} -`"
            )));
        }
        let file = context.as_user_sees(decode(bytes, path)?, &location);
        let cells = notebook::as_cells(path, file.view());
        let lines = cells.as_ref().unwrap_or(file.view());
        let first = offset.unwrap_or(1).saturating_sub(1);
        if first > 0 && first >= lines.count() {
            let total = count(lines.count(), "line");
            return Err(ToolError::new(format!(
                "{path} has only {total}; use a smaller offset"
            )));
        }
        let wanted = limit.filter(|&limit| limit > 0).unwrap_or(usize::MAX);
        let (report, page) = page(lines, first, wanted, context.limits.result_bytes());
        // The cells of a notebook are not its text, so a rewrite of it still has to ask.
        let seen = cells.is_none().then(|| Seen {
            page,
            ..Seen::whole(path, file.view())
        });
        Ok(report.with_seen(seen).into())
    }
}

/// Reports as many of the `wanted` lines from `first` on as fit in `bytes`, and says which they are
/// if not all.
pub fn page(lines: &Lines, first: usize, wanted: usize, bytes: usize) -> (Report, Option<Page>) {
    let total = lines.count();
    if total == 0 {
        return (Report::ok("[The file is empty.]", "empty"), None);
    }
    let room = bytes.saturating_sub(NOTE_BYTES);
    let fitting = (first..total)
        .take(wanted)
        .take_while(|&line| lines.range(first..line + 1).len() <= room)
        .count();
    let end = first + fitting.max(1);
    let text = head(lines.range(first..end), room);
    if fitting == total {
        return (Report::ok(text, count(total, "line")), None);
    }
    let which = format!("{}-{end} of {total}", first + 1);
    let mut note = format!("Lines {which}.");
    if fitting == 0 {
        note += &format!(" This line is cut at the limit of {}.", size(bytes as u64));
    }
    if end < total {
        note += &format!(" Go on with offset={}.", end + 1);
    }
    (
        Report::ok(format!("{text}\n[{note}]"), format!("lines {which}")),
        Some(Page {
            start: first,
            end,
            total,
            is_cut: fitting == 0,
        }),
    )
}

/// Whether this is one of the lines that stand in a result for text which is left out.
pub fn is_note(line: &str) -> bool {
    let Some(note) = line
        .trim()
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
    else {
        return false;
    };
    let note = note.trim_end_matches('.');
    let starts_with_number = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    match note.strip_prefix("Lines ") {
        Some(which) => starts_with_number(which) && which.contains('-') && which.contains(" of "),
        None => {
            note == "The file is empty"
                || note == "This old output is left out to save room"
                || (note.starts_with("The middle ") && note.contains(" is left out"))
                || (starts_with_number(note) && note.ends_with(" left out"))
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_note_on_what_is_left_out_is_known() {
        for (line, is_note) in [
            (
                "[The middle is left out. Use read_file or search_files on all 9 lines, 2 KB in /a ]",
                true,
            ),
            (
                "[The middle of 9 lines, 2 KB is left out, and cannot be saved: no room.]",
                true,
            ),
            ("[This old output is left out to save room.]", true),
            ("[The middle way]", false),
        ] {
            assert_eq!(super::is_note(line), is_note, "{line}");
        }
    }
}
