//! One chunk of Markdown as screen rows.

use std::borrow::Cow;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::{Breaks, pad, wrap};

const MAX_NESTING: usize = 8;

type Cell = Vec<Span<'static>>;

/// Text that is still arriving, shaped as it will be once it has: marks are closed, and half a row is held back.
pub fn steadied(text: &str) -> Cow<'_, str> {
    let (done, last) = text.split_at(text.rfind('\n').map_or(0, |at| at + 1));
    let is_table_head = done.starts_with('|') && done.lines().count() < 2;
    if is_table_head || last.starts_with('|') || last.trim().chars().all(|mark| "#-*_`=>".contains(mark)) {
        return if is_table_head { "" } else { done }.into();
    }
    let last = last
        .split_once("](")
        .filter(|(_, target)| !target.contains(')'))
        .map_or(last, |(before, _)| before)
        .trim_end_matches(['*', ' ']);
    let closers =
        [("`", "`"), ("**", "**")].map(|(mark, closer)| if last.matches(mark).count() % 2 == 1 { closer } else { "" });
    [done, last, closers[0], closers[1]].concat().into()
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
    Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
        .for_each(|event| writer.event(event));
    writer.flush(Breaks::Words);
    writer.rows
}

struct Writer<'a> {
    theme: &'a Theme,
    width: usize,
    rows: Vec<Line<'static>>,
    inline: Cell,
    styles: Vec<Style>,
    /// What each open list item or quote puts before the next row, and before those after it.
    margins: Vec<(String, String)>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    table: Vec<Vec<Cell>>,
    links: Vec<String>,
}

impl Writer<'_> {
    fn text(&mut self, text: &str, style: Style) {
        self.inline.push(Span::styled(text.to_owned(), self.styles.last().copied().unwrap_or_default().patch(style)));
    }

    fn style(&mut self, style: Style) {
        self.styles.push(self.styles.last().copied().unwrap_or_default().patch(style));
    }

    fn event(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Code(text) => self.text(&text, self.theme.code),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.text(&text, Style::new()),
            // Models break lines where they mean to.
            Event::SoftBreak | Event::HardBreak => self.text("\n", Style::new()),
            Event::TaskListMarker(done) => self.text(if done { "[x] " } else { "[ ] " }, self.theme.quiet),
            Event::Rule => self.add(vec![Line::from(Span::styled("─".repeat(self.room().min(40)), self.theme.quiet))]),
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
            Tag::CodeBlock(CodeBlockKind::Fenced(_) | CodeBlockKind::Indented) => self.style(self.theme.code),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push(dest_url.into_string());
                self.style(self.theme.link);
            }
            Tag::BlockQuote(_) => self.margins.push(("│ ".into(), "│ ".into())),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let number = self
                    .lists
                    .last_mut()
                    .and_then(Option::as_mut)
                    .map(|next| std::mem::replace(next, next.saturating_add(1)));
                let mark = number.map_or("• ".into(), |number| format!("{number}. "));
                self.margins.push((mark.clone(), " ".repeat(mark.chars().count())));
            }
            Tag::TableHead | Tag::TableRow => self.table.push(Vec::new()),
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item | TagEnd::BlockQuote(_) | TagEnd::HtmlBlock => {
                self.flush(Breaks::Words)
            }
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
            TagEnd::Heading(_) | TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::CodeBlock => {
                _ = self.styles.pop()
            }
            TagEnd::Item | TagEnd::BlockQuote(_) => _ = self.margins.pop(),
            TagEnd::List(_) => _ = self.lists.pop(),
            // The address is always shown, so a link cannot pass for another.
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                let address =
                    self.links.pop().filter(|address| self.inline.last().is_none_or(|text| text.content != *address));
                if let Some(address) = address {
                    self.text(&format!(" ({address})"), self.theme.quiet);
                }
            }
            _ => {}
        }
    }

    fn room(&self) -> usize {
        self.width.saturating_sub(self.margins.iter().take(MAX_NESTING).map(|(_, margin)| margin.chars().count()).sum())
    }

    fn add(&mut self, rows: Vec<Line<'static>>) {
        for mut row in rows {
            let margin: String = self
                .margins
                .iter_mut()
                .take(MAX_NESTING)
                .map(|(next, rest)| std::mem::replace(next, rest.clone()))
                .collect();
            row.spans.insert(0, Span::styled(margin, self.theme.quiet));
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

    /// The widest columns give way until the table fits, and their cells wrap.
    fn flush_table(&mut self) {
        let (table, columns) = (std::mem::take(&mut self.table), self.room());
        let natural = |column: usize| {
            table
                .iter()
                .filter_map(|row| row.get(column))
                .map(|cell| cell.iter().map(Span::width).sum())
                .max()
                .unwrap_or(0)
        };
        let naturals: Vec<usize> = (0..table.first().map_or(0, Vec::len)).map(natural).collect();
        let fits = |most: &usize| naturals.iter().map(|width| width.min(most) + 2).sum::<usize>() <= columns + 2;
        let most = (1..=columns).rev().find(fits).unwrap_or(1);
        let widths: Vec<usize> = naturals.iter().map(|width| most.min(*width)).collect();
        for (index, row) in table.iter().enumerate() {
            let cells: Vec<_> =
                row.iter().zip(&widths).map(|(cell, width)| wrap(cell, *width, Breaks::Words)).collect();
            let line = |at: usize| {
                let spans = cells.iter().zip(&widths).flat_map(|(cell, width)| {
                    let mut part = cell.get(at).cloned().unwrap_or_default();
                    pad(&mut part, width + 2, Style::new());
                    part.into_iter().map(|span| if index == 0 { span.patch_style(self.theme.strong) } else { span })
                });
                spans.collect()
            };
            let mut lines: Vec<Line<'static>> = (0..cells.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect();
            lines.extend((index == 0).then(|| {
                widths.iter().map(|width| Span::styled("─".repeat(*width) + "  ", self.theme.quiet)).collect()
            }));
            self.add(lines);
        }
    }
}
