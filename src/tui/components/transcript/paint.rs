//! Paints a block of the transcript as screen rows.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::block::{Block, Call, Code, Kind, Voice};
use super::call_rows::CallPainter;
use super::content::TranscriptContent;
use super::markdown;
use super::selection::Selection;
use crate::conversation::CallId;
use crate::text::lines::Lines;
use crate::text::{count, excerpt};
use crate::tui::render::highlight::{self, Highlighter};
use crate::tui::render::theme::RenderContext;
use crate::tui::render::viewport::Items;
use crate::tui::render::wrap::{Breaks, clip, hang, mark_matches, pad};

/// Reasoning this short is not folded, since it is how Claude says what it will do next.
const MAX_NOTE_BYTES: usize = 300;

/// What is going on with the calls that have no result yet.
#[derive(Clone, Copy)]
pub struct Activity<'a> {
    pub spinner: char,
    /// The user is being asked about this call.
    pub asking: Option<&'a CallId>,
}

/// A painter holds what the blocks of the transcript need in one frame.
pub struct Painter<'a> {
    pub content: &'a TranscriptContent,
    pub selection: &'a Selection,
    pub unfolded: bool,
    pub activity: Activity<'a>,
    /// A question leaves so few rows that other calls give way to the model's last words.
    pub is_cramped: bool,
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
            Kind::Plain(Voice::Reasoning)
                if !self.is_open(block)
                    && (block.continues || block.text.len() > MAX_NOTE_BYTES) =>
            {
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
            Kind::Call(call) => self.call(index, call, width),
            Kind::Attachment { label, is_part } => self.attachment(label, *is_part, block, width),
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
        (Kind::Call(_), Kind::Call(_)) | (_, Kind::Attachment { .. }) => false,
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

    fn attachment(
        &self,
        label: &str,
        is_part: bool,
        block: &Block,
        width: usize,
    ) -> Vec<Line<'static>> {
        let mut head = format!("  + {label}");
        if !is_part && !block.text.is_empty() {
            head += &format!("  {}", count(block.text.lines().count(), "line"));
        }
        let mut rows = hang(
            Span::default(),
            &[Span::styled(head, self.context.quiet)],
            width,
            Breaks::Code,
        );
        if self.is_open(block) {
            rows.extend(
                CallPainter {
                    width,
                    theme: self.context,
                }
                .detail(block),
            );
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

    fn call(&self, index: usize, call: &Call, width: usize) -> Vec<Line<'static>> {
        let blocks = &self.content.blocks;
        let painter = CallPainter {
            width,
            theme: self.context,
        };
        let is_asked_about = self.activity.asking == Some(&call.id);
        if self.is_cramped && !is_asked_about {
            return Vec::new();
        }
        if let Some(run) = self.content.run_around(index)
            && !self
                .selection
                .block
                .is_some_and(|selected| run.contains(&selected))
            && !blocks.range(run.clone()).any(|block| self.is_open(block))
        {
            return if index == run.start {
                vec![painter.folded(blocks.range(run))]
            } else {
                Vec::new()
            };
        }
        let running_mark = match self.activity.asking {
            None => self.activity.spinner,
            Some(_) if is_asked_about => '?',
            Some(_) => '·',
        };
        painter.rows(
            call,
            &blocks[index],
            self.is_open(&blocks[index]),
            running_mark,
        )
    }
}
