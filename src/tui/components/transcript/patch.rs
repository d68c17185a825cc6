//! Gives the lines of a stored diff their syntax colours.

use ratatui::style::Style;
use ratatui::text::Span;

use crate::text::diff::Kind;
use crate::tui::render::highlight::{self, Highlighter};
use crate::tui::render::theme::RenderContext;

const FILE_MARK: &str = "--- ";

/// A unified diff of one file or of several, by line.
pub struct Patch {
    lines: Vec<PatchLine>,
    sides: Vec<Side>,
}

enum PatchLine {
    File(String),
    /// It is a hunk's header, or a remark.
    Other(String),
    Code {
        kind: Kind,
        side: usize,
        line: usize,
    },
}

/// The old or the new lines of one hunk. Each is parsed by itself, since a string or a comment that
/// is open at its end says nothing of the next.
struct Side {
    lines: Vec<String>,
    colours: Highlighter,
}

impl Patch {
    /// `path` is the file's, unless the diff names its files itself.
    pub fn parse(patch: &str, path: &str) -> Self {
        let mut parsed = Self {
            lines: Vec::new(),
            sides: Vec::new(),
        };
        let has_names = patch.starts_with(FILE_MARK);
        let mut path = path;
        let mut lines = patch.lines().peekable();
        while let Some(line) = lines.next() {
            // A removed comment of SQL starts like a file's name, but no hunk follows it.
            let starts_hunk = |next: &&str| next.starts_with("@@") || next.starts_with(FILE_MARK);
            match (line.split_at_checked(1), line.strip_prefix(FILE_MARK)) {
                (_, Some(name)) if has_names && lines.peek().is_none_or(starts_hunk) => {
                    path = name;
                    parsed.lines.push(PatchLine::File(line.into()));
                }
                (Some(("+", code)), _) => parsed.add_code(Kind::Added, code),
                (Some(("-", code)), _) => parsed.add_code(Kind::Removed, code),
                (Some((" ", code)), _) => parsed.add_code(Kind::Same, code),
                _ => {
                    let side = || Side {
                        lines: Vec::new(),
                        colours: Highlighter::new(path),
                    };
                    parsed.sides.extend([side(), side()]);
                    parsed.lines.push(PatchLine::Other(line.into()));
                }
            }
        }
        parsed
    }

    fn add_code(&mut self, kind: Kind, code: &str) {
        let Some(old) = self.sides.len().checked_sub(2) else {
            return self
                .lines
                .push(PatchLine::Other(format!("{}{code}", kind.sign())));
        };
        let side = if kind == Kind::Removed { old } else { old + 1 };
        if kind == Kind::Same {
            self.sides[old].lines.push(format!("{code}\n"));
        }
        let line = self.sides[side].lines.len();
        self.sides[side].lines.push(format!("{code}\n"));
        self.lines.push(PatchLine::Code { kind, side, line });
    }

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    /// Whether a short diff shows this line: it is changed, or names a file.
    pub fn is_news(&self, index: usize) -> bool {
        match self.lines[index] {
            PatchLine::File(_) => true,
            PatchLine::Other(_) => false,
            PatchLine::Code { kind, .. } => kind != Kind::Same,
        }
    }

    /// Returns a line, and the style that fills the rest of its row.
    pub fn spans(&self, index: usize, theme: &RenderContext<'_>) -> (Vec<Span<'_>>, Style) {
        let (kind, Side { lines, colours }, line) = match &self.lines[index] {
            PatchLine::File(text) => return (vec![Span::styled(text, theme.strong)], Style::new()),
            PatchLine::Other(text) => return (vec![Span::styled(text, theme.quiet)], Style::new()),
            PatchLine::Code { kind, side, line } => (*kind, &self.sides[*side], *line),
        };
        let (base, sign) = theme.of_diff_line(kind);
        let styles = if theme.colours_syntax_of(kind) {
            colours.styles(line, |line| &lines[line], theme)
        } else {
            Vec::new()
        };
        let tint = Style {
            bg: base.bg,
            ..Style::new()
        };
        let mut spans = vec![Span::styled(kind.sign(), tint.patch(sign))];
        spans.extend(highlight::spans(
            lines[line].trim_end_matches('\n'),
            base,
            &styles,
        ));
        (spans, tint)
    }
}
