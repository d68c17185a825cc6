use serde::Deserialize;
use serde_json::{Value, json};

use super::{Context, NOTE_BYTES, Proposal, Tool, ToolError};
use crate::conversation::effect::Effect;
use crate::conversation::{Image, Page, Report, Seen, ToolSpec};
use crate::files::{decode, read_bytes};
use crate::text::lines::Lines;
use crate::text::{count, head, size};

pub struct ReadFile;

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
        super::spec("read_file", "Read a text file or an image. A long file comes in pages.", &["path"], properties)
    }

    fn only_reads(&self) -> bool {
        true
    }

    fn propose(&self, arguments: Value, context: &Context) -> Result<Proposal, ToolError> {
        let Arguments { path, offset, limit } = super::parse(arguments)?;
        let location = context.workspace.locate(&path)?;
        if !context.may_read(&location) {
            return Ok(Proposal::Effect(Effect::ReadOutside(location)));
        }
        let missing = || ToolError::new(format!("{} does not exist; check the path", location.shown));
        let bytes =
            read_bytes(&location.real, &location.shown, context.limits.file_bytes() as u64)?.ok_or_else(missing)?;
        if let Some(image) = Image::of(&bytes) {
            let report = Report::ok(format!("{} is an image.", location.shown), "image");
            return Ok(Proposal::from(report.with_images(vec![image.map_err(ToolError::new)?])));
        }
        let file = decode(bytes, &location.shown)?;
        let (lines, first) = (file.view(), offset.unwrap_or(1).saturating_sub(1));
        if first > 0 && first >= lines.count() {
            return Err(ToolError::new(format!(
                "{} has only {}; use a smaller offset",
                location.shown,
                count(lines.count(), "line")
            )));
        }
        let wanted = limit.filter(|&limit| limit > 0).unwrap_or(usize::MAX);
        let (report, page) = page(lines, first, wanted, context.limits.result_bytes());
        let seen = Some(Seen { page, ..Seen::whole(&location.shown, lines) });
        Ok(Proposal::from(report.with_seen(seen)))
    }
}

/// The lines from `first` that fit, and which they are if not all.
pub fn page(lines: &Lines, first: usize, wanted: usize, bytes: usize) -> (Report, Option<Page>) {
    let (total, room) = (lines.count(), bytes.saturating_sub(NOTE_BYTES));
    if total == 0 {
        return (Report::ok("[The file is empty.]", "empty"), None);
    }
    let fitting = (first..total).take(wanted).take_while(|&line| lines.range(first..line + 1).len() <= room).count();
    let (shown, last) = (first + 1, first + fitting.max(1));
    let text = head(lines.range(first..last), room);
    if fitting == total {
        return (Report::ok(text, count(total, "line")), None);
    }
    let cut = match fitting {
        0 => format!(" This line is cut at the limit of {}.", size(bytes as u64)),
        _ => String::new(),
    };
    let next = if last < total { format!(" Go on with offset={}.", last + 1) } else { String::new() };
    let output = format!("{text}\n[Lines {shown}-{last} of {total}.{cut}{next}]");
    (Report::ok(output, format!("lines {shown}-{last} of {total}")), Some(Page { start: first, end: last, total }))
}
