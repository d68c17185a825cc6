//! Syntax colours, worked out only for the lines in view and only while the frame has time.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use ratatui::style::Style;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::tui::render::theme::{RenderContext, Theme};

/// After a jump, parsing starts afresh this many lines above. A longer string or comment may be coloured wrongly.
const LEAD: usize = 60;
const MAX_LINE_BYTES: usize = 400;

type Role = fn(&Theme) -> Style;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);
/// The first that fits a scope decides. `None` leaves it plain.
static ROLES: LazyLock<Vec<(Scope, Option<Role>)>> = LazyLock::new(|| {
    let roles: [(&str, Option<Role>); 7] = [
        ("keyword.operator meta.interpolation", None),
        ("comment", Some(|theme| theme.comment)),
        ("string markup.raw", Some(|theme| theme.string)),
        ("constant", Some(|theme| theme.number)),
        ("keyword storage entity.name.tag markup.heading", Some(|theme| theme.keyword)),
        ("entity.name.function support.function support.macro variable.function", Some(|theme| theme.function)),
        ("entity.name support.type support.class entity.other", Some(|theme| theme.r#type)),
    ];
    roles
        .into_iter()
        .flat_map(|(names, role)| names.split(' ').filter_map(move |name| Some((Scope::new(name).ok()?, role))))
        .collect()
});

/// Each is the offset at which a run of one role starts.
type Runs = Vec<(usize, Option<Role>)>;

#[derive(Default)]
pub struct Highlighter {
    /// A file's name, or a code block's language.
    hint: String,
    cache: RefCell<ParseCache>,
}

#[derive(Default)]
struct ParseCache {
    done: HashMap<usize, Runs>,
    /// The next line, and the state before it.
    parser: Option<(usize, ParseState, ScopeStack)>,
}

impl Highlighter {
    pub fn new(hint: &str) -> Self {
        Self { hint: hint.rsplit('/').next().unwrap_or_default().into(), cache: RefCell::default() }
    }

    /// Where each style starts in line `index`. `lines` gives finished lines, with their newlines.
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
        runs.map(|(start, role)| (*start, role.map(|role| role(context)).unwrap_or_default())).collect()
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
        let fresh = || {
            let syntax = SYNTAXES
                .find_syntax_by_token(hint)
                .or_else(|| SYNTAXES.find_syntax_by_extension(hint.rsplit('.').next()?))?;
            Some((index.saturating_sub(LEAD), ParseState::new(syntax), ScopeStack::new()))
        };
        // Rows are laid out upwards too, so a parser that is on its way down from above is not thrown away.
        self.parser = self.parser.take().filter(|(next, ..)| (*next..next + 4 * LEAD).contains(&index)).or_else(fresh);
        let Some((next, state, stack)) = &mut self.parser else {
            self.done.insert(index, Vec::new());
            return;
        };
        while *next <= index && context.has_time() {
            let line = Some(lines(*next)).filter(|line| line.len() <= MAX_LINE_BYTES).unwrap_or("\n");
            let mut runs = vec![(0, role(stack))];
            for (at, operation) in state.parse_line(line, &SYNTAXES).unwrap_or_default() {
                runs.extend(stack.apply(&operation).is_ok().then(|| (at, role(stack))));
            }
            self.done.entry(*next).or_insert(runs);
            *next += 1;
        }
    }
}

fn role(stack: &ScopeStack) -> Option<Role> {
    stack.as_slice().iter().rev().find_map(|scope| ROLES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope)))?.1
}

/// `text` cut where its style changes.
pub fn spans<'a>(text: &'a str, base: Style, styles: &[(usize, Style)]) -> Vec<ratatui::text::Span<'a>> {
    let starts = || {
        std::iter::once((0, Style::new()))
            .chain(styles.iter().map(|&(at, style)| (text.floor_char_boundary(at), style)))
    };
    let ends = starts().skip(1).map(|(at, _)| at).chain([text.len()]);
    let span = |((start, style), end): ((usize, Style), usize)| {
        ratatui::text::Span::styled(crate::text::span(text, start..end), base.patch(style))
    };
    starts().zip(ends).filter(|((start, _), end)| start < end).map(span).collect()
}
