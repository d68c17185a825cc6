//! Paints a tool call as screen rows.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::block::{Block, Call, CallState};
use super::patch::Patch;
use crate::conversation::{Report, Status};
use crate::text::output::last_lines;
use crate::text::{count, excerpt, head, shorten, tail};
use crate::tools::EXECUTE_COMMAND;
use crate::tui::render::theme::RenderContext;
use crate::tui::render::wrap::{Breaks, clip, hang, pad};

/// An opened block shows at most this much, which is more than a result usually may have.
const MAX_DETAIL_BYTES: usize = 64_000;
const LAST_LINES_OF_SUCCESS: usize = 3;
const LAST_LINES_OF_FAILURE: usize = 4;
const CHANGED_LINES_SHOWN: usize = 6;
const COMMAND_LINES_SHOWN: usize = 4;
/// A row's subject starts in this column.
const SUBJECT_COLUMN: usize = 9;

/// What the rows of calls need in one frame.
pub struct CallPainter<'a> {
    pub width: usize,
    pub theme: &'a RenderContext<'a>,
}

impl CallPainter<'_> {
    /// `running_mark` is for a call that has no result yet.
    pub fn rows(
        &self,
        call: &Call,
        block: &Block,
        is_open: bool,
        running_mark: char,
    ) -> Vec<Line<'static>> {
        let mut rows = vec![self.head(call, block, running_mark)];
        if is_open && !call.input.is_empty() {
            let input = shorten(&call.input, MAX_DETAIL_BYTES);
            rows.extend(hang(
                Span::styled("  $ ", self.theme.accent),
                &[input.into()],
                self.width,
                Breaks::Code,
            ));
        } else {
            rows.extend(self.further_lines(call));
        }
        match (block.report(), &call.state) {
            (Some(_), _) if is_open => rows.extend(self.detail(block)),
            (Some(report), _) if report.status == Status::Failed => {
                rows.extend(self.failure(report))
            }
            // A later command hides a failing exit code, so a success too may end with bad news.
            (Some(report), _) if call.name == EXECUTE_COMMAND && report.status == Status::Ok => {
                rows.extend(self.last_lines(&report.shown_output(), LAST_LINES_OF_SUCCESS));
            }
            (Some(_), _) if let Some(patch) = patch_of(block) => {
                rows.extend(self.short_diff(patch))
            }
            (None, CallState::Running(output)) => rows.extend(
                output
                    .lines()
                    .map(|line| self.quoted(line, self.theme.quiet)),
            ),
            _ => {}
        }
        rows
    }

    /// One row for a run of calls that only looked.
    pub fn folded<'b>(&self, blocks: impl Iterator<Item = &'b Block>) -> Line<'static> {
        let mut files = Vec::new();
        let mut searches = 0;
        for block in blocks {
            if block.call().is_some_and(|call| call.name != "read_file") {
                searches += 1;
            } else if !files.contains(&block.text.as_str()) {
                files.push(block.text.as_str());
            }
        }
        let mut counts = Vec::new();
        if !files.is_empty() {
            counts.push(count(files.len(), "file"));
        }
        if searches > 0 {
            counts.push(format!(
                "{searches} {}",
                if searches == 1 { "search" } else { "searches" }
            ));
        }
        self.row(
            (Status::Ok.mark(), self.theme.good),
            "read",
            &files.join(", "),
            &counts.join(", "),
        )
    }

    fn head(&self, call: &Call, block: &Block, running_mark: char) -> Line<'static> {
        let theme = self.theme;
        let report = block.report();
        let (mark, style, word) = match report.map(|report| report.status) {
            None if matches!(call.state, CallState::Waiting) => ('·', theme.quiet, ""),
            None => (running_mark, theme.accent, ""),
            Some(status @ Status::Ok) => (status.mark(), theme.good, ""),
            Some(status @ Status::Failed) => (status.mark(), theme.error, ""),
            Some(status @ Status::Rejected) => (status.mark(), theme.warning, "rejected"),
            Some(status @ Status::Interrupted) => (status.mark(), theme.warning, "interrupted"),
        };
        let summary = match report {
            Some(report) if !report.for_screen.summary.is_empty() => &report.for_screen.summary,
            _ => word,
        };
        let subject = match command_lines(call).next() {
            Some(first) => &excerpt(first, 300),
            None => &block.text,
        };
        self.row((mark, style), verb(&call.name), subject, summary)
    }

    /// The lines of a command after its first, which would read as its arguments in one row.
    fn further_lines(&self, call: &Call) -> Vec<Line<'static>> {
        let indented = |span| clip(&[" ".repeat(SUBJECT_COLUMN).into(), span], self.width);
        let mut lines = command_lines(call).skip(1);
        let shown = lines.by_ref().take(COMMAND_LINES_SHOWN - 1);
        let mut rows =
            Vec::from_iter(shown.map(|line| indented(head(line, 8 * self.width).into())));
        if let more @ 1.. = lines.count() {
            rows.push(indented(Span::styled(
                format!("… {}", count(more, "more line")),
                self.theme.quiet,
            )));
        }
        rows
    }

    fn row(
        &self,
        (mark, style): (char, Style),
        verb: &str,
        subject: &str,
        summary: &str,
    ) -> Line<'static> {
        let quiet = self.theme.quiet;
        let head = [
            Span::styled(format!("{mark} "), style),
            Span::styled(format!("{verb:<6} "), quiet),
            subject.into(),
        ];
        let end = clip(
            &[Span::styled(format!("  {}", excerpt(summary, 200)), quiet)],
            self.width / 2,
        );
        let mut row = clip(&head, self.width.saturating_sub(end.width()));
        row.extend(end);
        row
    }

    /// Shows why a call failed: the end of its output if it has a summary, and otherwise the start.
    fn failure(&self, report: &Report) -> Vec<Line<'static>> {
        let summary = &report.for_screen.summary;
        let output = &report.shown_output();
        if summary.is_empty() {
            return hang(
                "  ".into(),
                &[Span::styled(excerpt(output, 600), self.theme.error)],
                self.width,
                Breaks::Words,
            );
        }
        self.last_lines(output, LAST_LINES_OF_FAILURE)
    }

    fn last_lines(&self, output: &str, lines: usize) -> Vec<Line<'static>> {
        tail(last_lines(output, lines), 1000)
            .lines()
            .map(|line| self.quoted(line, self.theme.quiet))
            .collect()
    }

    /// Shows the first changed lines, without the lines around them.
    fn short_diff(&self, patch: &Patch) -> Vec<Line<'static>> {
        let mut changed = (0..patch.line_count()).filter(|&line| patch.is_news(line));
        let mut rows = Vec::new();
        for line in changed.by_ref().take(CHANGED_LINES_SHOWN) {
            let (mut spans, tint) = patch.spans(line, self.theme);
            for span in &mut spans {
                span.content = head(&span.content, 8 * self.width).to_owned().into();
            }
            spans.insert(0, self.margin());
            let mut row = clip(&spans, self.width);
            pad(&mut row, self.width, tint);
            rows.push(row);
        }
        if changed.next().is_some() {
            rows.push(self.quoted("…", self.theme.quiet));
        }
        rows
    }

    fn whole_diff(&self, patch: &Patch) -> Vec<Line<'static>> {
        let mut rows = Vec::new();
        for line in 0..patch.line_count() {
            let (spans, tint) = patch.spans(line, self.theme);
            for mut row in hang(self.margin(), &spans, self.width, Breaks::Code) {
                pad(&mut row, self.width, tint);
                rows.push(row);
            }
        }
        rows
    }

    fn margin(&self) -> Span<'static> {
        Span::styled("  │ ", self.theme.quiet)
    }

    fn quoted(&self, line: &str, style: Style) -> Line<'static> {
        // No row is wider than this many bytes, and a line may be far longer.
        let line = head(line, 8 * self.width);
        clip(&[self.margin(), Span::styled(line, style)], self.width)
    }

    /// Shows all that an opened block holds.
    pub fn detail(&self, block: &Block) -> Vec<Line<'static>> {
        if let Some(patch) = patch_of(block) {
            return self.whole_diff(patch);
        }
        let mut rows = Vec::new();
        for line in shorten(&block.detail(), MAX_DETAIL_BYTES).lines() {
            rows.extend(hang(
                self.margin(),
                &[line.into()],
                self.width,
                Breaks::Code,
            ));
        }
        if block.saved_output().is_some() {
            rows.push(self.quoted(
                "The middle is left out here. Select this row, and v shows all of it.",
                self.theme.warning,
            ));
        }
        rows
    }
}

fn patch_of(block: &Block) -> Option<&Patch> {
    let text = &block.report()?.for_screen.patch;
    let patch = &block.call().filter(|_| !text.is_empty())?.patch;
    Some(patch.get_or_init(|| Patch::parse(&shorten(text, MAX_DETAIL_BYTES), &block.text).into()))
}

/// A call that runs no command has none.
fn command_lines(call: &Call) -> impl Iterator<Item = &str> {
    let command = if call.name == EXECUTE_COMMAND {
        call.input.trim()
    } else {
        ""
    };
    command.lines()
}

pub fn verb(tool: &str) -> &str {
    match tool {
        "read_file" => "read",
        "write_to_file" => "write",
        "edit_file" => "edit",
        "apply_patch" => "patch",
        "find_tools" => "find tools",
        "list_files" => "list",
        "search_files" => "search",
        EXECUTE_COMMAND => "run",
        "fetch_url" => "fetch",
        "web_search" => "web",
        "set_todos" => "to-do",
        "ask_user" => "ask",
        "use_skill" => "skill",
        other => other,
    }
}
