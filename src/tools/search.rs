//! Implements `search_files`, which finds lines by a regular expression.

use std::collections::BTreeMap;
use std::sync::Mutex;

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::parse;
use super::context::{Context, ToolError};
use super::tool::{NOTE_BYTES, Proposal, Tool, ToolKind, spec};
use super::walk::Walk;
use crate::conversation::{Report, ToolSpec};
use crate::text::{count, encoding, excerpt};
use crate::workspace::Readable;

const MAX_LINES: usize = 200;
const MAX_LINE_BYTES: usize = 300;

/// The tool `search_files`.
pub struct SearchFiles;

/// The arguments of `search_files`.
#[derive(Deserialize)]
struct Arguments<'a> {
    pattern: &'a str,
    path: Option<&'a str>,
    glob: Option<&'a str>,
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
            let mut search = Search::new(pattern, matcher.clone(), context, &found);
            move |file| {
                if let Some(readable) = &file.readable {
                    search.file(readable);
                }
            }
        });
        let report = crate::lock(&found).report(context.limits.result_bytes());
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
}

impl<'a> Search<'a> {
    fn new(
        pattern: &str,
        matcher: RegexMatcher,
        context: &'a Context,
        found: &'a Mutex<Found>,
    ) -> Self {
        let mut builder = SearcherBuilder::new();
        builder
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(context.limits.file_bytes()));
        builder.line_terminator(grep_matcher::LineTerminator::crlf());
        Self {
            searcher: builder.build(),
            matcher,
            decodes: !pattern.is_ascii(),
            context,
            found,
        }
    }

    fn file(&mut self, file: &Readable) {
        let Context {
            workspace,
            limits,
            stop,
            ..
        } = self.context;
        let mut lines = Vec::new();
        let mut total = 0;
        let sink = sinks::Bytes(|number, line| {
            total += 1;
            if lines.len() < MAX_LINES {
                lines.push((number, around_match(&self.matcher, line)));
            }
            Ok(!stop.is_cancelled())
        });
        // A file that cannot be read has no matches, so errors are let go.
        if self.decodes
            && let Ok(Some(decoded)) = workspace.read_text(file, limits.file_bytes())
        {
            let _ =
                self.searcher
                    .search_slice(&self.matcher, decoded.view().text().as_bytes(), sink);
        } else if let Ok(opened) = workspace.open(file) {
            let _ = self.searcher.search_file(&self.matcher, &opened, sink);
        }
        if total > 0 {
            crate::lock(self.found).add(file.location().shown(), lines, total);
        }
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

/// The first lines in order of path, whichever thread finds them first, and a count of all.
#[derive(Default)]
struct Found {
    lines: BTreeMap<(String, u64), String>,
    total: usize,
}

impl Found {
    fn add(&mut self, path: &str, lines: Vec<(u64, String)>, total: usize) {
        self.total += total;
        for (number, line) in lines {
            self.lines.insert((path.into(), number), line);
            if self.lines.len() > MAX_LINES {
                self.lines.pop_last();
            }
        }
    }

    fn report(&self, bytes: usize) -> Report {
        let mut output = String::new();
        let mut shown = 0;
        for ((path, number), text) in &self.lines {
            let line = format!("{path}:{number}:{text}\n");
            if output.len() + line.len() + NOTE_BYTES > bytes {
                break;
            }
            output += &line;
            shown += 1;
        }
        if self.total == 0 {
            output += "No matches.";
        } else if shown < self.total {
            output += &format!(
                "[{} more. Narrow the pattern, path or glob.]",
                self.total - shown
            );
        }
        Report::ok(output, count(self.total, "line"))
    }
}
