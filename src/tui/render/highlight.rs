//! Works out syntax colours, only for the lines in view and only while the frame has time.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use ratatui::style::Style;
use ratatui::text::Span;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::tui::render::theme::{RenderContext, Theme};

/// After a jump, parsing starts afresh this many lines above. A longer string or comment may be
/// coloured wrongly.
const LEAD: usize = 60;
const MAX_LINE_BYTES: usize = 400;

/// A role picks one of the theme's styles, so that the cache outlives a change of theme.
type Role = fn(&Theme) -> Style;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);
/// The first entry that fits a scope decides. `None` leaves it plain.
static ROLES: LazyLock<Vec<(Scope, Option<Role>)>> = LazyLock::new(|| {
    let roles: [(&str, Option<Role>); 7] = [
        ("keyword.operator meta.interpolation", None),
        ("comment", Some(|theme| theme.comment)),
        ("string markup.raw", Some(|theme| theme.string)),
        ("constant", Some(|theme| theme.number)),
        (
            "keyword storage entity.name.tag markup.heading",
            Some(|theme| theme.keyword),
        ),
        (
            "entity.name.function support.function support.macro variable.function",
            Some(|theme| theme.function),
        ),
        (
            "entity.name support.type support.class entity.other",
            Some(|theme| theme.r#type),
        ),
    ];
    roles
        .into_iter()
        .flat_map(|(names, role)| {
            names
                .split(' ')
                .filter_map(move |name| Some((Scope::new(name).ok()?, role)))
        })
        .collect()
});

/// A run is a stretch of a line with one role, which lasts until the next run starts.
struct Run {
    start: usize,
    role: Option<Role>,
}

/// A highlighter colours one text, and remembers the lines that it has parsed.
#[derive(Default)]
pub struct Highlighter {
    /// The hint is a file's name, or a code block's language.
    hint: String,
    cache: RefCell<ParseCache>,
}

/// The cache holds the runs of each parsed line, and the parser where it last stopped.
#[derive(Default)]
struct ParseCache {
    done: HashMap<usize, Vec<Run>>,
    parser: Option<LineParser>,
}

/// This is syntect's state before the line numbered `next`.
struct LineParser {
    next: usize,
    state: ParseState,
    stack: ScopeStack,
}

impl Highlighter {
    pub fn new(hint: &str) -> Self {
        Self {
            hint: hint.rsplit('/').next().unwrap_or_default().into(),
            cache: RefCell::default(),
        }
    }

    /// Says where each style starts in line `index`. `lines` gives finished lines, with their
    /// newlines.
    pub fn styles<'a>(
        &self,
        index: usize,
        lines: impl Fn(usize) -> &'a str,
        context: &RenderContext<'_>,
    ) -> Vec<(usize, Style)> {
        let mut cache = self.cache.borrow_mut();
        if !self.hint.is_empty() && !cache.done.contains_key(&index) && context.has_time() {
            cache.parse_to(index, &self.hint, lines, context);
        }
        let runs = cache.done.get(&index).into_iter().flatten();
        runs.map(|run| {
            (
                run.start,
                run.role.map(|role| role(context)).unwrap_or_default(),
            )
        })
        .collect()
    }
}

impl ParseCache {
    fn parse_to<'a>(
        &mut self,
        index: usize,
        hint: &str,
        lines: impl Fn(usize) -> &'a str,
        context: &RenderContext<'_>,
    ) {
        // Rows are laid out upwards too, so a parser that is on its way down from above is not
        // thrown away.
        if !self
            .parser
            .as_ref()
            .is_some_and(|parser| parser.is_near(index))
        {
            self.parser = LineParser::new(hint, index.saturating_sub(LEAD));
        }
        let Some(parser) = &mut self.parser else {
            self.done.insert(index, Vec::new());
            return;
        };
        while parser.next <= index && context.has_time() {
            let number = parser.next;
            let runs = parser.parse(lines(number));
            self.done.entry(number).or_insert(runs);
        }
    }
}

impl LineParser {
    /// Returns `None` if no syntax fits the hint.
    fn new(hint: &str, next: usize) -> Option<Self> {
        let syntax = SYNTAXES
            .find_syntax_by_token(hint)
            .or_else(|| SYNTAXES.find_syntax_by_extension(hint.rsplit('.').next()?))?;
        Some(Self {
            next,
            state: ParseState::new(syntax),
            stack: ScopeStack::new(),
        })
    }

    fn is_near(&self, index: usize) -> bool {
        (self.next..self.next + 4 * LEAD).contains(&index)
    }

    fn parse(&mut self, line: &str) -> Vec<Run> {
        let line = if line.len() <= MAX_LINE_BYTES {
            line
        } else {
            "\n"
        };
        let mut runs = vec![Run {
            start: 0,
            role: role(&self.stack),
        }];
        for (start, operation) in self.state.parse_line(line, &SYNTAXES).unwrap_or_default() {
            if self.stack.apply(&operation).is_ok() {
                runs.push(Run {
                    start,
                    role: role(&self.stack),
                });
            }
        }
        self.next += 1;
        runs
    }
}

/// The innermost scope that has an entry decides.
fn role(stack: &ScopeStack) -> Option<Role> {
    for scope in stack.as_slice().iter().rev() {
        if let Some((_, role)) = ROLES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope)) {
            return *role;
        }
    }
    None
}

/// Cuts `text` where its style changes.
pub fn spans<'a>(text: &'a str, base: Style, styles: &[(usize, Style)]) -> Vec<Span<'a>> {
    let mut spans = Vec::new();
    let mut start = 0;
    let mut style = Style::new();
    for &(at, next_style) in styles {
        let end = text.floor_char_boundary(at);
        if start < end {
            spans.push(Span::styled(
                crate::text::span(text, start..end),
                base.patch(style),
            ));
        }
        start = end;
        style = next_style;
    }
    if start < text.len() {
        spans.push(Span::styled(
            crate::text::span(text, start..),
            base.patch(style),
        ));
    }
    spans
}
