//! A block of the transcript as screen rows.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{Block, CallState, Code, Kind, TranscriptView, Voice, markdown};
use crate::conversation::Status;
use crate::text::lines::Lines;
use crate::text::output::last_lines;
use crate::text::{count, excerpt, shorten, tail};
use crate::tui::render::highlight::{self, Highlighter};
use crate::tui::render::theme::RenderContext;
use crate::tui::render::viewport::Items;
use crate::tui::render::wrap::{Breaks, clip, hang, mark_matches, pad};

/// Of an opened row. Copying it gives all.
const DETAIL_BYTES: usize = 12_000;

pub struct Painter<'a> {
    pub transcript: &'a TranscriptView,
    pub spinner: char,
    pub context: &'a RenderContext<'a>,
}

impl Items for Painter<'_> {
    fn count(&self) -> usize {
        self.transcript.blocks.len()
    }

    fn rows(&self, index: usize, width: usize) -> Vec<Line<'static>> {
        let TranscriptView { blocks, settled, unfolded, selected, sought, .. } = self.transcript;
        let (block, is_selected) = (&blocks[index], *selected == Some(index));
        let (open, width) = (block.open || *unfolded, width.saturating_sub(if is_selected { 2 } else { 0 }));
        let mut rows = match &block.kind {
            Kind::Plain(Voice::Reasoning) if !open && block.continues => Vec::new(),
            Kind::Plain(Voice::Reasoning) if !open => vec![clip(
                &[Span::styled(format!("┊ reasoning  {}", excerpt(&block.text, width)), self.context.quiet)],
                width,
            )],
            Kind::Plain(voice) => self.plain(*voice, block, width),
            Kind::Answer { code: Some(code), .. } => self.code(code, block, width),
            Kind::Answer { .. } if index >= *settled && index + 1 == blocks.len() => {
                markdown::rows(&markdown::steadied(&block.text), width, self.context)
            }
            Kind::Answer { .. } => markdown::rows(&block.text, width, self.context),
            Kind::Call { name, state, .. } => self.call(name, state, block, open, width),
            Kind::Attachment { label } => {
                let head = clip(
                    &[Span::styled(
                        format!("  + {label}  {}", count(block.text.lines().count(), "line"))
                            .trim_end_matches("  0 lines"),
                        self.context.quiet,
                    )],
                    width,
                );
                std::iter::once(head)
                    .chain(if open { self.detail(&block.text, false, width) } else { Vec::new() })
                    .collect()
            }
        };
        for row in &mut rows {
            mark_matches(row, sought, self.context.selected);
            row.spans.splice(..0, is_selected.then(|| Span::styled("▌ ", self.context.accent)));
        }
        let kinds = (index.checked_sub(1).map(|before| &blocks[before].kind), &block.kind);
        let joined = block.continues
            || matches!(kinds, (None, _) | (Some(Kind::Call { .. }), Kind::Call { .. }) | (_, Kind::Attachment { .. }));
        rows.splice(..0, (!joined && !rows.is_empty()).then(Line::default));
        rows
    }
}

impl Painter<'_> {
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
            if voice == Voice::User { style.patch(theme.accent) } else { style },
        );
        let mut rows = hang(mark, &[Span::styled(block.text.trim_end(), style)], width, Breaks::Words);
        rows.iter_mut().filter(|_| style.bg.is_some()).for_each(|row| pad(row, width, style));
        rows
    }

    fn code(&self, Code { fence, colours }: &Code, block: &Block, width: usize) -> Vec<Line<'static>> {
        let colours = colours.get_or_init(|| Highlighter::new(&fence.language).into());
        let lines = Lines::new(fence.code(&block.text, block.continues).into());
        let rows = |index: usize| {
            let styles = if index < lines.finished() {
                colours.styles(index, |line| lines.line(line), self.context)
            } else {
                Vec::new()
            };
            hang(
                "  ".into(),
                &highlight::spans(lines.line(index).trim_end_matches('\n'), Style::new(), &styles),
                width,
                Breaks::Code,
            )
        };
        (0..lines.count()).flat_map(rows).collect()
    }

    fn call(&self, name: &str, state: &CallState, block: &Block, open: bool, width: usize) -> Vec<Line<'static>> {
        let (theme, report) = (self.context, block.report());
        let (mark, style, word) = match report.map(|report| report.status) {
            None if matches!(state, CallState::Waiting) => ('·', theme.quiet, ""),
            None => (self.spinner, theme.accent, ""),
            Some(status @ Status::Ok) => (status.mark(), theme.good, ""),
            Some(status @ Status::Failed) => (status.mark(), theme.error, ""),
            Some(status @ Status::Rejected) => (status.mark(), theme.warning, "rejected"),
            Some(status @ Status::Interrupted) => (status.mark(), theme.warning, "interrupted"),
        };
        let summary = report
            .map(|report| report.for_screen.summary.as_str())
            .filter(|summary| !summary.is_empty())
            .unwrap_or(word);
        let head = [
            Span::styled(format!("{mark} "), style),
            Span::styled(format!("{:<6} ", verb(name)), theme.quiet),
            block.text.as_str().into(),
        ];
        let end = clip(&[Span::styled(format!("  {}", excerpt(summary, 200)), theme.quiet)], width / 2);
        let mut rows = vec![clip(&head, width.saturating_sub(end.width()))];
        rows[0].extend(end);
        let tail_rows = |text: &str| -> Vec<_> {
            text.lines().map(|line| clip(&[Span::styled(format!("  │ {line}"), theme.quiet)], width)).collect()
        };
        rows.extend(match (report, state) {
            (Some(report), _) if open => self.detail(block.detail(), !report.for_screen.patch.is_empty(), width),
            (Some(report), _) if report.status != Status::Failed => Vec::new(),
            (Some(report), _) if summary.is_empty() => hang(
                "  ".into(),
                &[Span::styled(excerpt(&report.for_model.output, 600), theme.error)],
                width,
                Breaks::Words,
            ),
            (Some(report), _) => {
                tail_rows(tail(last_lines(report.for_model.output.trim_end_matches(&format!("[{summary}]")), 4), 1000))
            }
            (None, CallState::Running(output)) => tail_rows(output),
            (None, _) => Vec::new(),
        });
        rows
    }

    fn detail(&self, text: &str, is_patch: bool, width: usize) -> Vec<Line<'static>> {
        let rows = |line: &str| {
            let style = match line.chars().next().filter(|_| is_patch) {
                Some('+') => self.context.added,
                Some('-') => self.context.removed,
                Some('@') => self.context.quiet,
                _ => Style::new(),
            };
            hang(Span::styled("  │ ", self.context.quiet), &[Span::styled(line, style)], width, Breaks::Code)
        };
        shorten(text, DETAIL_BYTES).lines().flat_map(rows).collect()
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
