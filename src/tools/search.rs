use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use serde::Deserialize;
use serde_json::{Value, json};

use super::walk::Walk;
use super::{Context, Proposal, Tool, ToolError};
use crate::conversation::{Report, ToolSpec};
use crate::files::read_text;
use crate::text::{count, encoding, excerpt};

const MAX_LINES: usize = 200;
const LINE_BYTES: usize = 300;

pub struct SearchFiles;

#[derive(Deserialize)]
struct Arguments {
    pattern: String,
    path: Option<String>,
    glob: Option<String>,
}

/// The first lines in order of path, whichever thread finds them first, and a count of all.
#[derive(Default)]
struct Found {
    lines: BTreeMap<(String, u64), String>,
    total: usize,
}

impl Tool for SearchFiles {
    fn spec(&self) -> ToolSpec {
        let properties = json!({
            "pattern": { "type": "string", "description": "A regular expression; (?i) ignores case" },
            "path": { "type": "string" },
            "glob": { "type": "string" },
        });
        super::spec(
            "search_files",
            "Find lines in files, as path:line:text. Skips ignored files.",
            &["pattern"],
            properties,
        )
    }

    fn subject(&self) -> &str {
        "pattern"
    }

    fn only_reads(&self) -> bool {
        true
    }

    fn propose(&self, arguments: Value, context: &Context) -> Result<Proposal, ToolError> {
        let Arguments { pattern, path, glob } = super::parse(arguments)?;
        let matcher = RegexMatcherBuilder::new().multi_line(true).crlf(true).build(&pattern).map_err(|error| {
            ToolError::new(format!(
                "the pattern is not valid ({}); escape what is meant literally",
                excerpt(&error.to_string(), 300)
            ))
        })?;
        let walk = match Walk::new(path, glob, context)? {
            ControlFlow::Continue(walk) => walk,
            ControlFlow::Break(proposal) => return Ok(proposal),
        };
        let found = Mutex::default();
        walk.run(|| {
            let mut search = Search::new(matcher.clone(), !pattern.is_ascii(), context, &found);
            move |entry| {
                if entry.file_type().is_some_and(|kind| kind.is_file()) {
                    search.file(entry.path());
                }
            }
        });
        Ok(Proposal::from(
            found.into_inner().unwrap_or_else(PoisonError::into_inner).report(context.limits.result_bytes()),
        ))
    }
}

struct Search<'a> {
    searcher: Searcher,
    matcher: RegexMatcher,
    /// A pattern beyond ASCII has other bytes in other encodings, so files are decoded for it.
    decodes: bool,
    context: &'a Context,
    found: &'a Mutex<Found>,
}

impl<'a> Search<'a> {
    fn new(matcher: RegexMatcher, decodes: bool, context: &'a Context, found: &'a Mutex<Found>) -> Self {
        let mut builder = SearcherBuilder::new();
        builder.binary_detection(BinaryDetection::quit(0)).heap_limit(Some(context.limits.file_bytes()));
        builder.line_terminator(grep_matcher::LineTerminator::crlf());
        Self { searcher: builder.build(), matcher, decodes, context, found }
    }

    fn file(&mut self, path: &Path) {
        let (mut lines, mut total) = (Vec::new(), 0);
        let sink = sinks::Bytes(|number, line| {
            total += 1;
            if lines.len() < MAX_LINES {
                lines.push((number, around_match(&self.matcher, line)));
            }
            Ok(!self.context.stop.is_cancelled())
        });
        let decoded =
            self.decodes.then(|| read_text(path, "", self.context.limits.file_bytes() as u64).ok()?).flatten();
        // A file that cannot be read has no matches.
        let _ = match decoded {
            Some(file) => self.searcher.search_slice(&self.matcher, file.view().text().as_bytes(), sink),
            None => self.searcher.search_path(&self.matcher, path, sink),
        };
        if total > 0 {
            let shown = self.context.workspace.show(path);
            let mut found = crate::lock(self.found);
            found.total += total;
            for (number, line) in lines {
                found.lines.insert((shown.clone(), number), line);
                if found.lines.len() > MAX_LINES {
                    found.lines.pop_last();
                }
            }
        }
    }
}

fn around_match(matcher: &RegexMatcher, line: &[u8]) -> String {
    let line = line.trim_ascii_end();
    let decode = |bytes: &[u8]| {
        encoding::decode(bytes).map_or_else(|| String::from_utf8_lossy(bytes).into_owned(), |(text, _)| text)
    };
    if line.len() <= LINE_BYTES {
        return decode(line);
    }
    let start = matcher.find(line).ok().flatten().map_or(0, |found| found.start()).saturating_sub(LINE_BYTES / 3);
    format!("…{}…", String::from_utf8_lossy(&line[start..line.len().min(start + LINE_BYTES)]))
}

impl Found {
    fn report(self, bytes: usize) -> Report {
        let (mut output, mut shown) = (String::new(), 0);
        for line in self.lines.iter().map(|((path, number), text)| format!("{path}:{number}:{text}\n")) {
            if output.len() + line.len() + super::NOTE_BYTES > bytes {
                break;
            }
            (output, shown) = (output + &line, shown + 1);
        }
        match self.total - shown {
            _ if self.total == 0 => output += "No matches.",
            0 => {}
            more => output += &format!("[{more} more. Narrow the pattern, path or glob.]"),
        }
        Report::ok(output, count(self.total, "line"))
    }
}
