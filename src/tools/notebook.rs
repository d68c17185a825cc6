//! Shows a Jupyter notebook as its cells, and makes edits that quote them in its JSON.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::context::ToolError;
use super::target::Target;
use crate::text::file::TextFile;
use crate::text::lines::Lines;
use crate::text::matcher::{self, Mismatch, Replacement, Splice};
use crate::text::output::plain;
use crate::text::revision::Revision;
use crate::text::{head, shorten, span};

const MAX_OUTPUT_BYTES: usize = 2000;

/// The parts of a notebook that are shown.
#[derive(Deserialize)]
struct Notebook<'a> {
    #[serde(borrow)]
    cells: Vec<Cell<'a>>,
}

/// One cell, whose source is kept as it stands in the file.
#[derive(Deserialize)]
struct Cell<'a> {
    cell_type: String,
    #[serde(borrow)]
    source: &'a RawValue,
    #[serde(default)]
    outputs: Vec<Value>,
}

impl Cell<'_> {
    fn text(&self) -> String {
        joined(&serde_json::from_str(self.source.get()).unwrap_or_default())
    }
}

/// Returns `None` for any other file, and for a notebook that is broken, which is then plain text.
fn parse<'a>(path: &str, text: &'a str) -> Option<Notebook<'a>> {
    path.ends_with(".ipynb")
        .then(|| serde_json::from_str(text).ok())?
}

/// The notebook's cells with their outputs as text, and no images.
pub fn as_cells(path: &str, text: &Lines) -> Option<Lines> {
    let mut shown =
        String::from("[A notebook. To change a cell, quote its lines as they are shown here.]\n");
    for (number, cell) in (1..).zip(parse(path, text.text())?.cells) {
        shown += &format!(
            "[Cell {number}, {}]\n{}\n",
            cell.cell_type,
            cell.text().trim_end_matches('\n')
        );
        for output in &cell.outputs {
            shown += &format!(
                "[Its output]\n{}\n",
                shorten(output_text(output).trim_end(), MAX_OUTPUT_BYTES)
            );
        }
    }
    Some(Lines::new(shown))
}

fn output_text(output: &Value) -> String {
    let mut parts = vec![
        joined(&output["text"]),
        joined(&output["data"]["text/plain"]),
    ];
    if let Some(name) = output["ename"].as_str() {
        parts.push(format!("{name}: {}", joined(&output["evalue"])));
    }
    for kind in output["data"]
        .as_object()
        .into_iter()
        .flat_map(|data| data.keys())
    {
        if kind != "text/plain" {
            parts.push(format!("[Not shown: {kind}]"));
        }
    }
    parts.retain(|part| !part.is_empty());
    plain(parts.join("\n").as_bytes())
}

/// A notebook has a text as one string, or as a list of its lines.
fn joined(text: &Value) -> String {
    match text {
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().unwrap_or_default().into(),
    }
}

/// Makes the edits in the cells that they quote, and leaves every other byte of the file. Returns
/// `None` unless the first edit quotes a cell, since the model may be editing the JSON itself.
pub fn edit_cells(
    target: &Target,
    edits: &[Replacement<'_>],
) -> Result<Option<Revision>, ToolError> {
    let text = target.text().text();
    let Some(Notebook { cells }) = parse(target.path(), text) else {
        return Ok(None);
    };
    // A cell's last line has no newline, and a quote of it may have one.
    let mut sources: Vec<String> = cells.iter().map(|cell| cell.text() + "\n").collect();
    for (number, edit) in (1..).zip(edits) {
        let failed = |why: &str| {
            ToolError::new(format!(
                "{} was not changed. Edit {number} of {}: {why}",
                target.path(),
                edits.len()
            ))
        };
        // A cell that has the very text is meant before one that has it with other whitespace.
        let is_exact = sources.iter().any(|source| source.contains(edit.old));
        let mut cells_edited = 0;
        for source in sources
            .iter_mut()
            .filter(|source| !is_exact || source.contains(edit.old))
        {
            let mut revision = TextFile::decode(source.clone().into())
                .unwrap_or_default()
                .revise();
            match matcher::find(&revision.text, *edit, text.len()) {
                Ok(found) => revision.apply(&found.splices),
                Err(Mismatch::Absent(_)) => continue,
                Err(mismatch) => return Err(failed(&mismatch.to_string())),
            }
            *source = revision.text.text().into();
            cells_edited += 1;
        }
        match cells_edited {
            0 if number == 1 => return Ok(None),
            0 => return Err(failed("its old text is in no cell")),
            2.. if !edit.everywhere => {
                return Err(failed(
                    "its old text fits several cells; quote more around it",
                ));
            }
            _ => {}
        }
    }

    let mut splices = Vec::new();
    for (cell, source) in cells.iter().zip(&sources) {
        let source = source.strip_suffix('\n').unwrap_or(source);
        if source != cell.text() {
            // The raw source is a part of the text, so their addresses give its place.
            let raw = cell.source.get();
            let start = raw.as_ptr().addr() - text.as_ptr().addr();
            splices.push(Splice {
                span: start..start + raw.len(),
                text: as_json(source, raw, head(text, start)),
            });
        }
    }
    let mut revision = target.file.revise();
    revision.apply(&splices);
    Ok(Some(revision))
}

/// Writes a cell's source in the style of the JSON that it replaces, which follows `before`.
fn as_json(source: &str, old: &str, before: &str) -> String {
    if old.starts_with('"') {
        return Value::from(source).to_string();
    }
    let lines: Vec<String> = source
        .split_inclusive('\n')
        .map(|line| Value::from(line).to_string())
        .collect();
    let indentation = |line: &'_ str| span(line, ..line.len() - line.trim_start().len()).to_owned();
    match old.lines().nth(1) {
        Some(first) if !lines.is_empty() => {
            let (inner, outer) = (
                indentation(first),
                indentation(before.lines().next_back().unwrap_or_default()),
            );
            format!("[\n{inner}{}\n{outer}]", lines.join(&format!(",\n{inner}")))
        }
        _ => format!("[{}]", lines.join(", ")),
    }
}
