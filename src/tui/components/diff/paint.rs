//! One line of a diff as screen rows. The signs and numbers carry it without any colour.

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

/// For the old side and the new.
#[derive(Default)]
pub struct Colours([Highlighter; 2]);

impl Colours {
    pub fn new(path: &str) -> Self {
        Self([Highlighter::new(path), Highlighter::new(path)])
    }
}

pub struct Painter<'a> {
    pub old: &'a Lines,
    pub new: &'a Lines,
    pub colours: Option<&'a Colours>,
    pub context: &'a RenderContext<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Numbers {
    Both,
    Old,
    New,
}

pub struct LinePart<'a> {
    pub row: Row,
    /// Of the row's line.
    pub bytes: Range<usize>,
    /// The line that it replaces, or is replaced by.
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
        let (LinePart { row, numbers, .. }, theme, digits) = (&part, self.context, self.digits());
        let (base, sign) = match row.kind {
            _ if part.left_out => (theme.quiet.crossed_out(), theme.quiet),
            Kind::Same => Default::default(),
            Kind::Removed => (theme.removed, theme.error),
            Kind::Added => (theme.added, theme.good),
        };
        let number = |side: Numbers, absent: Kind, index: u32| match () {
            () if *numbers != Numbers::Both && *numbers != side => String::new(),
            () if row.kind == absent || part.bytes.start > 0 => " ".repeat(digits + 1),
            () => format!("{:>digits$} ", index + 1),
        };
        let mut gutter = number(Numbers::Old, Kind::Added, row.old) + &number(Numbers::New, Kind::Removed, row.new);
        let tint = Style { bg: base.bg, ..Style::new() };
        let mut rows = wrap(&self.spans(&part, base), width.saturating_sub(gutter.len() + 2), Breaks::Code);
        for line in &mut rows {
            let blank = " ".repeat(gutter.len());
            let margin = [
                Span::styled(std::mem::replace(&mut gutter, blank), tint.patch(theme.quiet)),
                Span::styled(format!("{} ", row.kind.sign()), tint.patch(sign)),
            ];
            line.spans.splice(..0, margin);
            pad(line, width, tint);
        }
        rows
    }

    fn spans<'p>(&'p self, part: &'p LinePart<'_>, base: Style) -> Vec<Span<'p>> {
        let (row, whole) = (part.row, part.row.text(self.old, self.new));
        let text = span(whole, part.bytes.clone()).trim_end_matches('\n');
        let (side, lines, index) =
            if row.kind == Kind::Removed { (0, self.old, row.old) } else { (1, self.new, row.new) };
        let partial = part.left_out || part.unfinished || part.bytes.len() < whole.len();
        // Where the theme tells a removed line by its text's colour, syntax colours would hide that.
        let plain = partial || (row.kind == Kind::Removed && base.fg.is_some());
        let colours = self
            .colours
            .filter(|_| !plain)
            .map(|colours| colours.0[side].styles(index as usize, |line| lines.line(line), self.context));
        let mut spans = highlight::spans(text, base, &colours.unwrap_or_default());
        if row.kind != Kind::Same && !partial {
            let mut words = part
                .counterpart
                .map(|other| super::words::changed(text, other.trim_end_matches('\n')))
                .unwrap_or_default();
            words.extend(Some(text.trim_end().len()..text.len()).filter(|trailing| !trailing.is_empty()));
            spans = emphasise(
                text,
                spans,
                &words,
                if side == 0 { self.context.removed_word } else { self.context.added_word },
            );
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
fn emphasise<'a>(text: &'a str, spans: Vec<Span<'a>>, words: &[Range<usize>], emphasis: Style) -> Vec<Span<'a>> {
    let (mut parts, mut at) = (Vec::new(), 0);
    for whole in spans {
        let end = at + whole.content.len();
        while at < end {
            let word = words.iter().find(|word| word.contains(&at));
            let next = word
                .map_or_else(
                    || words.iter().map(|word| word.start).filter(|&start| start > at).min().unwrap_or(end),
                    |word| word.end,
                )
                .min(end);
            let part = span(text, at..next);
            parts.push(match word {
                Some(word) if span(text, word.clone()).trim().is_empty() => {
                    Span::styled(part.replace(' ', "·").replace('\t', "→\t"), whole.style.patch(emphasis))
                }
                Some(_) => Span::styled(part, whole.style.patch(emphasis)),
                None => Span::styled(part, whole.style),
            });
            at = next;
        }
    }
    parts
}

pub fn header(path: &str, counts: Counts, state: Span<'_>, width: usize, theme: &Theme) -> Line<'static> {
    let (added, removed) = (format!("+{}", counts.added), format!(" -{}", counts.removed));
    spread(
        &[Span::styled(path, theme.strong)],
        &[Span::styled(added, theme.good), Span::styled(removed, theme.error), state],
        width,
    )
}
