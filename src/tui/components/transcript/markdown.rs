//! Lays one chunk of Markdown out as screen rows.

use std::borrow::Cow;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::table::{self, Cell};
use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::{Breaks, wrap};

const MAX_NESTING: usize = 8;

/// Shapes text that is still arriving as it will be once it has: marks are closed, and half a row
/// is held back.
pub fn steadied(text: &str) -> Cow<'_, str> {
    let (done, mut last) = text.split_at(text.rfind('\n').map_or(0, |at| at + 1));
    let is_table_head = done.starts_with('|') && done.lines().count() < 2;
    if is_table_head {
        return "".into();
    }
    if last.starts_with('|') || last.trim().chars().all(|mark| "#-*_`=>".contains(mark)) {
        return done.into();
    }
    if let Some((before, target)) = last.split_once("](")
        && !target.contains(')')
    {
        last = before;
    }
    last = last.trim_end_matches(['*', ' ']);
    let mut steady = format!("{done}{last}");
    for mark in ["`", "**"] {
        if last.matches(mark).count() % 2 == 1 {
            steady += mark;
        }
    }
    steady.into()
}

pub fn rows(source: &str, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let mut writer = Writer {
        theme,
        width,
        rows: Vec::new(),
        inline: Vec::new(),
        styles: Vec::new(),
        margins: Vec::new(),
        lists: Vec::new(),
        table: Vec::new(),
        links: Vec::new(),
    };
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    for event in Parser::new_ext(source, options) {
        writer.event(event);
    }
    writer.flush(Breaks::Words);
    writer.rows
}

/// A margin is what an open list item or quote puts before its rows.
struct Margin {
    /// This goes before the next row.
    next: String,
    /// This goes before the rows after that.
    rest: String,
}

/// The writer turns the parser's events into rows, and keeps a stack for each kind of thing that
/// can be open.
struct Writer<'a> {
    theme: &'a Theme,
    width: usize,
    rows: Vec<Line<'static>>,
    inline: Vec<Span<'static>>,
    styles: Vec<Style>,
    margins: Vec<Margin>,
    /// This has the next number of each open list, or `None` for a list with bullets.
    lists: Vec<Option<u64>>,
    table: Vec<Vec<Cell>>,
    links: Vec<String>,
}

impl Writer<'_> {
    fn text(&mut self, text: &str, style: Style) {
        self.inline.push(Span::styled(
            text.to_owned(),
            self.styles.last().copied().unwrap_or_default().patch(style),
        ));
    }

    fn style(&mut self, style: Style) {
        self.styles
            .push(self.styles.last().copied().unwrap_or_default().patch(style));
    }

    fn event(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Code(text) => self.text(&text, self.theme.code),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.text(&text, Style::new())
            }
            // Models break lines where they mean to.
            Event::SoftBreak | Event::HardBreak => self.text("\n", Style::new()),
            Event::TaskListMarker(done) => {
                self.text(if done { "[x] " } else { "[ ] " }, self.theme.quiet)
            }
            Event::Rule => self.add(vec![Line::from(Span::styled(
                "─".repeat(self.room().min(40)),
                self.theme.quiet,
            ))]),
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag<'_>) {
        if matches!(
            tag,
            Tag::Paragraph
                | Tag::Heading { .. }
                | Tag::List(_)
                | Tag::Item
                | Tag::CodeBlock(_)
                | Tag::Table(_)
                | Tag::BlockQuote(_)
        ) {
            self.flush(Breaks::Words);
        }
        match tag {
            Tag::Heading { .. } => self.style(self.theme.heading),
            Tag::Emphasis => self.style(Style::new().italic()),
            Tag::Strong => self.style(self.theme.strong),
            Tag::Strikethrough => self.style(Style::new().crossed_out()),
            Tag::CodeBlock(CodeBlockKind::Fenced(_) | CodeBlockKind::Indented) => {
                self.style(self.theme.code)
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push(dest_url.into_string());
                self.style(self.theme.link);
            }
            Tag::BlockQuote(_) => self.margins.push(Margin {
                next: "│ ".into(),
                rest: "│ ".into(),
            }),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let mut mark = "• ".to_owned();
                if let Some(Some(number)) = self.lists.last_mut() {
                    mark = format!("{number}. ");
                    *number = number.saturating_add(1);
                }
                self.margins.push(Margin {
                    rest: " ".repeat(mark.chars().count()),
                    next: mark,
                });
            }
            Tag::TableHead | Tag::TableRow => self.table.push(Vec::new()),
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Paragraph
            | TagEnd::Heading(_)
            | TagEnd::Item
            | TagEnd::BlockQuote(_)
            | TagEnd::HtmlBlock => self.flush(Breaks::Words),
            TagEnd::CodeBlock => self.flush(Breaks::Code),
            TagEnd::TableCell => {
                if let Some(row) = self.table.last_mut() {
                    row.push(std::mem::take(&mut self.inline));
                }
            }
            TagEnd::Table => self.flush_table(),
            _ => {}
        }
        match tag {
            TagEnd::Heading(_)
            | TagEnd::Emphasis
            | TagEnd::Strong
            | TagEnd::Strikethrough
            | TagEnd::CodeBlock => {
                self.styles.pop();
            }
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
            }
            // The address is always shown, so a link cannot pass for another.
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                if let Some(address) = self.links.pop()
                    && self
                        .inline
                        .last()
                        .is_none_or(|text| text.content != address)
                {
                    self.text(&format!(" ({address})"), self.theme.quiet);
                }
            }
            _ => {}
        }
    }

    fn room(&self) -> usize {
        self.width.saturating_sub(
            self.margins
                .iter()
                .take(MAX_NESTING)
                .map(|margin| margin.rest.chars().count())
                .sum(),
        )
    }

    fn add(&mut self, rows: Vec<Line<'static>>) {
        for mut row in rows {
            let mut before = String::new();
            for margin in self.margins.iter_mut().take(MAX_NESTING) {
                before += &margin.next;
                margin.next.clone_from(&margin.rest);
            }
            row.spans.insert(0, Span::styled(before, self.theme.quiet));
            self.rows.push(row);
        }
    }

    fn flush(&mut self, breaks: Breaks) {
        let mut inline = std::mem::take(&mut self.inline);
        if let Some(last) = inline.last_mut() {
            last.content = last.content.trim_end_matches('\n').to_owned().into();
            self.add(wrap(&inline, self.room(), breaks));
        }
    }

    fn flush_table(&mut self) {
        let cells = std::mem::take(&mut self.table);
        self.add(table::rows(&cells, self.room(), self.theme));
    }
}
