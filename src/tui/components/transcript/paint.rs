//! Paints a block of the transcript as screen rows.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::block::{Block, CallState, Code, Kind, Voice};
use super::content::TranscriptContent;
use super::markdown;
use super::selection::Selection;
use crate::conversation::{Report, Status};
use crate::text::lines::Lines;
use crate::text::output::last_lines;
use crate::text::{count, excerpt, shorten, tail};
use crate::tui::render::highlight::{self, Highlighter};
use crate::tui::render::theme::RenderContext;
use crate::tui::render::viewport::Items;
use crate::tui::render::wrap::{Breaks, clip, hang, mark_matches, pad};

/// An opened block shows at most this much. Copying it gives all.
const MAX_DETAIL_BYTES: usize = 12_000;

/// A painter holds what the blocks of the transcript need in one frame.
pub struct Painter<'a> {
    pub content: &'a TranscriptContent,
    pub selection: &'a Selection,
    pub unfolded: bool,
    pub spinner: char,
    pub context: &'a RenderContext<'a>,
}

impl Items for Painter<'_> {
    fn count(&self) -> usize {
        self.content.blocks.len()
    }

    fn rows(&self, index: usize, width: usize) -> Vec<Line<'static>> {
        let block = &self.content.blocks[index];
        let is_selected = self.selection.block == Some(index);
        let width = if is_selected {
            width.saturating_sub(2)
        } else {
            width
        };
        let mut rows = match &block.kind {
            Kind::Plain(Voice::Reasoning) if !self.is_open(block) => {
                self.folded_reasoning(block, width)
            }
            Kind::Plain(voice) => self.plain(*voice, block, width),
            Kind::Answer {
                code: Some(code), ..
            } => self.code(code, block, width),
            Kind::Answer { .. } if self.content.is_streaming(index) => {
                markdown::rows(&markdown::steadied(&block.text), width, self.context)
            }
            Kind::Answer { .. } => markdown::rows(&block.text, width, self.context),
            Kind::Call { name, state, .. } => self.call(name, state, block, width),
            Kind::Attachment { label } => self.attachment(label, block, width),
        };
        for row in &mut rows {
            mark_matches(row, &self.selection.sought, self.context.selected);
            if is_selected {
                row.spans.insert(0, Span::styled("▌ ", self.context.accent));
            }
        }
        if !rows.is_empty() && index > 0 && has_gap(&self.content.blocks[index - 1], block) {
            rows.insert(0, Line::default());
        }
        rows
    }
}

/// Returns whether a blank row goes between two blocks.
fn has_gap(before: &Block, block: &Block) -> bool {
    match (&before.kind, &block.kind) {
        (Kind::Call { .. }, Kind::Call { .. }) | (_, Kind::Attachment { .. }) => false,
        _ => !block.continues,
    }
}

impl Painter<'_> {
    fn is_open(&self, block: &Block) -> bool {
        block.open || self.unfolded
    }

    fn folded_reasoning(&self, block: &Block, width: usize) -> Vec<Line<'static>> {
        if block.continues {
            return Vec::new();
        }
        let text = format!("┊ reasoning  {}", excerpt(&block.text, width));
        vec![clip(&[Span::styled(text, self.context.quiet)], width)]
    }

    fn attachment(&self, label: &str, block: &Block, width: usize) -> Vec<Line<'static>> {
        let head = format!("  + {label}  {}", count(block.text.lines().count(), "line"));
        let mut rows = vec![clip(
            &[Span::styled(
                head.trim_end_matches("  0 lines"),
                self.context.quiet,
            )],
            width,
        )];
        if self.is_open(block) {
            rows.extend(self.detail(block, width));
        }
        rows
    }

    fn plain(&self, voice: Voice, block: &Block, width: usize) -> Vec<Line<'static>> {
        let theme = self.context;
        let (mark, style) = match voice {
            Voice::User => ("> ", theme.user),
            Voice::Reasoning => ("┊ ", theme.quiet),
            Voice::Notice => ("· ", theme.quiet),
            Voice::Warning => ("! ", theme.warning),
            Voice::Error => ("✗ ", theme.error),
        };
        let mark = Span::styled(
            if block.continues { "  " } else { mark },
            if voice == Voice::User {
                style.patch(theme.accent)
            } else {
                style
            },
        );
        let mut rows = hang(
            mark,
            &[Span::styled(block.text.trim_end(), style)],
            width,
            Breaks::Words,
        );
        if style.bg.is_some() {
            for row in &mut rows {
                pad(row, width, style);
            }
        }
        rows
    }

    fn code(
        &self,
        Code { fence, colours }: &Code,
        block: &Block,
        width: usize,
    ) -> Vec<Line<'static>> {
        let colours = colours.get_or_init(|| Highlighter::new(&fence.language).into());
        let lines = Lines::new(fence.code(&block.text, block.continues).into());
        let mut rows = Vec::new();
        for index in 0..lines.count() {
            let styles = if index < lines.finished() {
                colours.styles(index, |line| lines.line(line), self.context)
            } else {
                Vec::new()
            };
            let spans = highlight::spans(
                lines.line(index).trim_end_matches('\n'),
                Style::new(),
                &styles,
            );
            rows.extend(hang("  ".into(), &spans, width, Breaks::Code));
        }
        rows
    }

    fn call(
        &self,
        name: &str,
        state: &CallState,
        block: &Block,
        width: usize,
    ) -> Vec<Line<'static>> {
        let mut rows = vec![self.call_head(name, state, block, width)];
        match (block.report(), state) {
            (Some(_), _) if self.is_open(block) => rows.extend(self.detail(block, width)),
            (Some(report), _) if report.status == Status::Failed => {
                rows.extend(self.failure(report, width))
            }
            (None, CallState::Running(output)) => rows.extend(self.tail_rows(output, width)),
            _ => {}
        }
        rows
    }

    fn call_head(
        &self,
        name: &str,
        state: &CallState,
        block: &Block,
        width: usize,
    ) -> Line<'static> {
        let theme = self.context;
        let report = block.report();
        let (mark, style, word) = match report.map(|report| report.status) {
            None if matches!(state, CallState::Waiting) => ('·', theme.quiet, ""),
            None => (self.spinner, theme.accent, ""),
            Some(status @ Status::Ok) => (status.mark(), theme.good, ""),
            Some(status @ Status::Failed) => (status.mark(), theme.error, ""),
            Some(status @ Status::Rejected) => (status.mark(), theme.warning, "rejected"),
            Some(status @ Status::Interrupted) => (status.mark(), theme.warning, "interrupted"),
        };
        let summary = match report {
            Some(report) if !report.for_screen.summary.is_empty() => &report.for_screen.summary,
            _ => word,
        };
        let head = [
            Span::styled(format!("{mark} "), style),
            Span::styled(format!("{:<6} ", verb(name)), theme.quiet),
            block.text.as_str().into(),
        ];
        let end = clip(
            &[Span::styled(
                format!("  {}", excerpt(summary, 200)),
                theme.quiet,
            )],
            width / 2,
        );
        let mut row = clip(&head, width.saturating_sub(end.width()));
        row.extend(end);
        row
    }

    /// Shows why a call failed: the end of its output if it has a summary, and otherwise the start.
    fn failure(&self, report: &Report, width: usize) -> Vec<Line<'static>> {
        let summary = &report.for_screen.summary;
        let output = &report.for_model.output;
        if summary.is_empty() {
            return hang(
                "  ".into(),
                &[Span::styled(excerpt(output, 600), self.context.error)],
                width,
                Breaks::Words,
            );
        }
        let output = output.trim_end_matches(&format!("[{summary}]"));
        self.tail_rows(tail(last_lines(output, 4), 1000), width)
    }

    fn tail_rows(&self, text: &str, width: usize) -> Vec<Line<'static>> {
        text.lines()
            .map(|line| {
                clip(
                    &[Span::styled(format!("  │ {line}"), self.context.quiet)],
                    width,
                )
            })
            .collect()
    }

    fn detail(&self, block: &Block, width: usize) -> Vec<Line<'static>> {
        let is_patch = block
            .report()
            .is_some_and(|report| !report.for_screen.patch.is_empty());
        let mut rows = Vec::new();
        for line in shorten(block.detail(), MAX_DETAIL_BYTES).lines() {
            let style = if is_patch {
                self.patch_style(line)
            } else {
                Style::new()
            };
            rows.extend(hang(
                Span::styled("  │ ", self.context.quiet),
                &[Span::styled(line, style)],
                width,
                Breaks::Code,
            ));
        }
        rows
    }

    fn patch_style(&self, line: &str) -> Style {
        match line.chars().next() {
            Some('+') => self.context.added,
            Some('-') => self.context.removed,
            Some('@') => self.context.quiet,
            _ => Style::new(),
        }
    }
}

fn verb(tool: &str) -> &str {
    match tool {
        "read_file" => "read",
        "write_to_file" => "write",
        "edit_file" => "edit",
        "list_files" => "list",
        "search_files" => "search",
        "execute_command" => "run",
        "fetch_url" => "fetch",
        "set_todos" => "plan",
        "ask_user" => "ask",
        other => other,
    }
}
