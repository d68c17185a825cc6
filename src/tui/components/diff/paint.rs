//! Paints one line of a diff as screen rows. The signs and numbers carry it without any colour.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::text::diff::{Counts, Kind, Row};
use crate::text::lines::Lines;
use crate::text::span;
use crate::tui::render::highlight::{self, Highlighter};
use crate::tui::render::theme::{RenderContext, Theme};
use crate::tui::render::wrap::{Breaks, pad, spread, wrap};

/// A longer line is laid out a segment at a time, so that a frame's cost has a bound.
pub const SEGMENT: usize = 2000;

/// This holds the syntax colours of both sides of a diff.
#[derive(Default)]
pub struct Colours {
    old: Highlighter,
    new: Highlighter,
}

impl Colours {
    pub fn new(path: &str) -> Self {
        Self {
            old: Highlighter::new(path),
            new: Highlighter::new(path),
        }
    }
}

/// A painter holds what all lines of one diff need in one frame.
pub struct Painter<'a> {
    pub old: &'a Lines,
    pub new: &'a Lines,
    pub colours: Option<&'a Colours>,
    pub context: &'a RenderContext<'a>,
}

/// This says which sides' line numbers are shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Numbers {
    Both,
    Old,
    New,
}

/// This is a line of a diff, or a segment of a long one, together with how to show it.
pub struct LinePart<'a> {
    pub row: Row,
    /// These bytes of the row's line are shown.
    pub bytes: Range<usize>,
    /// This is the line that it replaces, or is replaced by.
    pub counterpart: Option<&'a str>,
    pub numbers: Numbers,
    pub left_out: bool,
    pub unfinished: bool,
    pub end: Span<'a>,
}

impl<'a> LinePart<'a> {
    pub fn new(row: Row, bytes: Range<usize>) -> Self {
        Self {
            row,
            bytes,
            counterpart: None,
            numbers: Numbers::Both,
            left_out: false,
            unfinished: false,
            end: Span::default(),
        }
    }
}

impl Painter<'_> {
    fn digits(&self) -> usize {
        (self.old.count().max(self.new.count()).max(100).ilog10() + 1) as usize
    }

    pub fn rows(&self, part: LinePart<'_>, width: usize) -> Vec<Line<'static>> {
        let LinePart { row, .. } = part;
        let theme = self.context;
        let (base, sign) = if part.left_out {
            (theme.quiet.crossed_out(), theme.quiet)
        } else {
            theme.of_diff_line(row.kind)
        };
        let gutter = self.gutter(&part);
        let tint = Style {
            bg: base.bg,
            ..Style::new()
        };
        let mut rows = wrap(
            &self.spans(&part, base),
            width.saturating_sub(gutter.len() + 2),
            Breaks::Code,
        );
        for (index, line) in rows.iter_mut().enumerate() {
            let numbers = if index == 0 {
                gutter.clone()
            } else {
                " ".repeat(gutter.len())
            };
            let margin = [
                Span::styled(numbers, tint.patch(theme.quiet)),
                Span::styled(format!("{} ", row.kind.sign()), tint.patch(sign)),
            ];
            line.spans.splice(..0, margin);
            pad(line, width, tint);
        }
        rows
    }

    /// Writes the line numbers. One is blank where that side lacks the line, or where the part does
    /// not start it.
    fn gutter(&self, part: &LinePart<'_>) -> String {
        let digits = self.digits();
        let number = |index: u32, absent_from: Kind| {
            if part.row.kind == absent_from || part.bytes.start > 0 {
                " ".repeat(digits + 1)
            } else {
                format!("{:>digits$} ", index + 1)
            }
        };
        match part.numbers {
            Numbers::Old => number(part.row.old, Kind::Added),
            Numbers::New => number(part.row.new, Kind::Removed),
            Numbers::Both => {
                number(part.row.old, Kind::Added) + &number(part.row.new, Kind::Removed)
            }
        }
    }

    fn syntax_styles(&self, row: Row) -> Vec<(usize, Style)> {
        let Some(colours) = self.colours else {
            return Vec::new();
        };
        if row.kind == Kind::Removed {
            colours
                .old
                .styles(row.old as usize, |line| self.old.line(line), self.context)
        } else {
            colours
                .new
                .styles(row.new as usize, |line| self.new.line(line), self.context)
        }
    }

    fn spans<'p>(&'p self, part: &'p LinePart<'_>, base: Style) -> Vec<Span<'p>> {
        let row = part.row;
        let whole = row.text(self.old, self.new);
        let text = span(whole, part.bytes.clone()).trim_end_matches('\n');
        let partial = part.left_out || part.unfinished || part.bytes.len() < whole.len();
        let plain = partial || !self.context.colours_syntax_of(row.kind);
        let styles = if plain {
            Vec::new()
        } else {
            self.syntax_styles(row)
        };
        let mut spans = highlight::spans(text, base, &styles);
        if row.kind != Kind::Same && !partial {
            let mut words = part
                .counterpart
                .map(|other| super::words::changed(text, other.trim_end_matches('\n')))
                .unwrap_or_default();
            let trailing_blanks = text.trim_end().len()..text.len();
            if !trailing_blanks.is_empty() {
                words.push(trailing_blanks);
            }
            let emphasis = if row.kind == Kind::Removed {
                self.context.removed_word
            } else {
                self.context.added_word
            };
            spans = emphasise(text, spans, &words, emphasis);
        }
        spans.push(part.end.clone());
        spans
    }

    pub fn gap(&self, text: String) -> Vec<Line<'static>> {
        vec![Line::from(Span::styled(
            format!("{:>width$} {text}", "···", width = 2 * self.digits() + 3),
            self.context.quiet,
        ))]
    }
}

/// A changed stretch that is all blank is spelled out, or nothing would show of it.
fn emphasise<'a>(
    text: &'a str,
    spans: Vec<Span<'a>>,
    words: &[Range<usize>],
    emphasis: Style,
) -> Vec<Span<'a>> {
    let mut parts = Vec::new();
    let mut at = 0;
    for whole in spans {
        let end = at + whole.content.len();
        while at < end {
            let word = words.iter().find(|word| word.contains(&at));
            let boundary = match word {
                Some(word) => word.end,
                None => words
                    .iter()
                    .map(|word| word.start)
                    .filter(|&start| start > at)
                    .min()
                    .unwrap_or(end),
            };
            let next = boundary.min(end);
            let part = span(text, at..next);
            parts.push(match word {
                Some(word) if span(text, word.clone()).trim().is_empty() => Span::styled(
                    part.replace(' ', "·").replace('\t', "→\t"),
                    whole.style.patch(emphasis),
                ),
                Some(_) => Span::styled(part, whole.style.patch(emphasis)),
                None => Span::styled(part, whole.style),
            });
            at = next;
        }
    }
    parts
}

pub fn header(
    path: &str,
    counts: Counts,
    state: Span<'_>,
    width: usize,
    theme: &Theme,
) -> Line<'static> {
    let added = Span::styled(format!("+{}", counts.added), theme.good);
    let removed = Span::styled(format!(" -{}", counts.removed), theme.error);
    spread(
        &[Span::styled(path, theme.strong)],
        &[added, removed, state],
        width,
    )
}
