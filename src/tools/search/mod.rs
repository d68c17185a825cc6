//! Implements `search_files`, which finds lines by a regular expression.

mod found;

use std::sync::Mutex;

use found::{Found, FoundLine, MAX_LINES};
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::parse;
use super::context::{Context, ToolError};
use super::skipped::{Skipped, Why};
use super::tool::{Proposal, Tool, ToolKind, spec};
use super::walk::Walk;
use crate::conversation::ToolSpec;
use crate::text::{encoding, excerpt};
use crate::workspace::Readable;

const MAX_CONTEXT_LINES: usize = 50;
const MAX_LINE_BYTES: usize = 300;

/// The tool `search_files`.
pub struct SearchFiles;

/// The arguments of `search_files`.
#[derive(Deserialize)]
struct Arguments<'a> {
    pattern: &'a str,
    path: Option<&'a str>,
    glob: Option<&'a str>,
    context: Option<usize>,
    files_only: Option<bool>,
}

impl Tool for SearchFiles {
    fn spec(&self) -> ToolSpec {
        let properties = json!({
            "pattern": {
                "type": "string",
                "description": "A regular expression; (?i) ignores case",
            },
            "path": { "type": "string" },
            "glob": { "type": "string" },
            "context": { "type": "integer", "description": "Lines around each match" },
            "files_only": { "type": "boolean" },
        });
        spec(
            "search_files",
            "Find lines in files, as path:line:text. Skips ignored files.",
            &["pattern"],
            properties,
        )
    }

    fn subject(&self) -> &str {
        "pattern"
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Read
    }

    fn propose(&self, arguments: &Value, context: &Context) -> Result<Proposal, ToolError> {
        let Arguments {
            pattern,
            path,
            glob,
            context: lines_around,
            files_only,
        } = parse(arguments)?;
        let matcher = RegexMatcherBuilder::new()
            .multi_line(true)
            .crlf(true)
            .build(pattern)
            .map_err(|error| {
                let problem = excerpt(&error.to_string(), 300);
                ToolError::new(format!(
                    "the pattern is not valid ({problem}); escape what is meant literally"
                ))
            })?;
        let walk = Walk::new(path, glob, context)?;
        let found = Mutex::default();
        walk.run(|| {
            let mut search = Search {
                searcher: searcher(lines_around.unwrap_or(0), context),
                matcher: matcher.clone(),
                decodes: !pattern.is_ascii(),
                context,
                found: &found,
                skipped: &walk.skipped,
            };
            move |file| {
                if let Some(readable) = &file.readable {
                    search.file(readable);
                }
            }
        });
        let skipped = walk.skipped.notes();
        let room = context.limits.result_bytes().saturating_sub(skipped.len());
        let found = crate::lock(&found);
        let mut report = if files_only == Some(true) {
            found.report_files(room)
        } else {
            found.report_lines(room)
        };
        if !skipped.is_empty() {
            report.for_model.output = format!("{}{skipped}", report.for_model.output.trim_end());
        }
        Ok(report.into())
    }
}

/// One thread's share of a search.
struct Search<'a> {
    searcher: Searcher,
    matcher: RegexMatcher,
    /// A pattern beyond ASCII has other bytes in other encodings, so files are decoded for it.
    decodes: bool,
    context: &'a Context,
    found: &'a Mutex<Found>,
    skipped: &'a Skipped,
}

fn searcher(lines_around: usize, context: &Context) -> Searcher {
    let lines_around = lines_around.min(MAX_CONTEXT_LINES);
    SearcherBuilder::new()
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(context.limits.file_bytes()))
        .line_terminator(grep_matcher::LineTerminator::crlf())
        .before_context(lines_around)
        .after_context(lines_around)
        .build()
}

impl Search<'_> {
    fn file(&mut self, file: &Readable) {
        let Context {
            workspace, limits, ..
        } = self.context;
        let mut sink = FileSink {
            matcher: &self.matcher,
            context: self.context,
            lines: Vec::new(),
            matches: 0,
            is_binary: false,
        };
        let searched = if self.decodes
            && let Ok(Some(decoded)) = workspace.read_text(file, limits.file_bytes())
        {
            self.searcher
                .search_slice(&self.matcher, decoded.view().text().as_bytes(), &mut sink)
        } else {
            workspace
                .open(file)
                .and_then(|opened| self.searcher.search_file(&self.matcher, &opened, &mut sink))
        };
        let path = file.location().shown();
        if searched.is_err() {
            self.skipped.add(Why::Unreadable, path.into());
        } else if sink.is_binary {
            self.skipped.add(Why::Binary, path.into());
        }
        if sink.matches > 0 {
            crate::lock(self.found).add(path, sink.lines, sink.matches);
        }
    }
}

/// Takes the lines that are found in one file.
struct FileSink<'a> {
    matcher: &'a RegexMatcher,
    context: &'a Context,
    lines: Vec<FoundLine>,
    matches: usize,
    is_binary: bool,
}

impl FileSink<'_> {
    /// Returns whether the search is to go on.
    fn add(&mut self, number: Option<u64>, line: &[u8], is_match: bool) -> std::io::Result<bool> {
        self.matches += usize::from(is_match);
        if self.lines.len() < MAX_LINES {
            self.lines.push(FoundLine {
                number: number.unwrap_or(0),
                text: around_match(self.matcher, line),
                is_match,
            });
        }
        Ok(!self.context.stop.is_cancelled())
    }
}

impl Sink for FileSink<'_> {
    type Error = std::io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch<'_>) -> std::io::Result<bool> {
        self.add(line.line_number(), line.bytes(), true)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> std::io::Result<bool> {
        self.add(line.line_number(), line.bytes(), false)
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> std::io::Result<bool> {
        self.is_binary = true;
        Ok(false)
    }
}

/// The line, or the part of a long one that has the match.
fn around_match(matcher: &RegexMatcher, line: &[u8]) -> String {
    let line = line.trim_ascii_end();
    if line.len() <= MAX_LINE_BYTES {
        return match encoding::decode(line) {
            Some((text, _)) => text,
            None => String::from_utf8_lossy(line).into_owned(),
        };
    }
    let match_start = matcher
        .find(line)
        .ok()
        .flatten()
        .map_or(0, |found| found.start());
    let start = match_start.saturating_sub(MAX_LINE_BYTES / 3);
    format!(
        "…{}…",
        String::from_utf8_lossy(&line[start..line.len().min(start + MAX_LINE_BYTES)])
    )
}
