use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::mpsc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::walk::Walk;
use super::{Context, Proposal, Tool, ToolError};
use crate::conversation::{Report, ToolSpec};
use crate::text::{count, head};

const MAX_ENTRIES: usize = 500;

pub struct ListFiles;

#[derive(Deserialize)]
struct Arguments {
    path: Option<String>,
    glob: Option<String>,
}

impl Tool for ListFiles {
    fn spec(&self) -> ToolSpec {
        let properties =
            json!({ "path": { "type": "string" }, "glob": { "type": "string", "description": "Such as *.rs" } });
        super::spec("list_files", "List the files under a folder, without ignored ones.", &[], properties)
    }

    fn only_reads(&self) -> bool {
        true
    }

    fn propose(&self, arguments: Value, context: &Context) -> Result<Proposal, ToolError> {
        let Arguments { path, glob } = super::parse(arguments)?;
        let walk = match Walk::new(path, glob, context)? {
            ControlFlow::Continue(walk) => walk,
            ControlFlow::Break(proposal) => return Ok(proposal),
        };
        let (found, files) = mpsc::channel();
        walk.run(|| |entry| drop(found.send(context.workspace.show(entry.path()))));
        let mut files: Vec<String> = files.try_iter().collect();
        files.sort_unstable();
        let top = if walk.start.shown == "." { 0 } else { walk.start.shown.split('/').count() };
        let output = match files.len() {
            0 => "No files.".into(),
            _ => listing(&files, top, context.limits.result_bytes()),
        };
        Ok(Proposal::from(Report::ok(output, count(files.len(), "file"))))
    }
}

/// As deep as fits. What lies deeper is counted by folder.
fn listing(files: &[String], top: usize, bytes: usize) -> String {
    let folded = |depth: usize| {
        let mut entries: BTreeMap<&str, usize> = BTreeMap::new();
        for file in files {
            *entries
                .entry(file.match_indices('/').nth(depth).map_or(file.as_str(), |(at, _)| head(file, at + 1)))
                .or_default() += 1;
        }
        entries
    };
    let deepest = files.iter().map(|file| file.matches('/').count()).max().unwrap_or(0);
    let deeper = (top + 1..=deepest).map(folded).take_while(|entries| entries.len() <= MAX_ENTRIES).last();
    let entries = deeper.unwrap_or_else(|| folded(top));
    let line = |(name, files): (&&str, &usize)| {
        if name.ends_with('/') { format!("{name} ({})\n", count(*files, "file")) } else { format!("{name}\n") }
    };
    let mut room = bytes.saturating_sub(super::NOTE_BYTES);
    let fitting = |line: &String| room.checked_sub(line.len()).map(|left| room = left).is_some();
    let lines: Vec<String> = entries.iter().take(MAX_ENTRIES).map(line).take_while(fitting).collect();
    match entries.len() - lines.len() {
        0 => lines.concat(),
        more => format!("{}[{more} more. Narrow it with path or glob.]", lines.concat()),
    }
}
