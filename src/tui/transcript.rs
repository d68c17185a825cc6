//! The conversation on screen, as a list of small blocks.

use std::sync::Arc;

use ratatui::text::{Line, Span};

use super::theme::Theme;
use super::viewport::{Items, Scroll, Viewport};
use super::wrap::{Breaks, clip, hang};
use crate::conversation::{CallId, Content, Message, Outcome, Status, Step, paired};
use crate::text::output::last_lines;
use crate::text::{excerpt, segments, span, tail};

/// Longer text goes on in another block, so that a frame's cost has a bound.
const BLOCK_BYTES: usize = 4000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Voice {
    User,
    Model,
    Reasoning,
    Notice,
    Warning,
    Error,
}

enum Progress {
    /// With its newest output.
    Running(String),
    /// Its preview has failed. Nothing is said until the real attempt has.
    Waiting,
    /// `below` goes under the row.
    Done { status: Status, detail: String, below: String },
}

enum Block {
    Text { voice: Voice, text: String, continues: bool },
    Call { id: CallId, name: String, subject: String, progress: Progress },
}

#[derive(Default)]
pub struct Transcript {
    blocks: Vec<Block>,
    /// Blocks from here on may belong to an answer that is still streaming.
    settled: usize,
    viewport: Viewport,
    /// Reasoning is shown in full.
    pub unfolded: bool,
}

impl Transcript {
    pub fn of(history: &[Arc<Message>]) -> Self {
        let mut transcript = Self::default();
        for step in paired(history) {
            match step {
                Step::User(prompt) => transcript.say(Voice::User, &prompt.text),
                Step::Note(_) => {}
                Step::Model(reply, outcomes) => {
                    for part in &reply.parts {
                        match &part.content {
                            Content::Text(text) => transcript.stream(Voice::Model, text),
                            Content::Reasoning(text) => transcript.stream(Voice::Reasoning, text),
                            Content::Call(call) => transcript.call(call.id.clone(), call.name.clone(), ""),
                        }
                    }
                    outcomes.iter().for_each(|outcome| transcript.conclude(outcome));
                }
            }
            transcript.settle();
        }
        transcript
    }

    pub fn say(&mut self, voice: Voice, text: &str) {
        self.push(voice, text, false);
    }

    /// Goes on with the last block if it has the same voice and is part of the same answer.
    pub fn stream(&mut self, voice: Voice, more: &str) {
        let open = self.blocks.len() > self.settled;
        match self.blocks.pop_if(|last| open && matches!(last, Block::Text { voice: same, .. } if *same == voice)) {
            Some(Block::Text { text, continues, .. }) => self.push(voice, &(text + more), continues),
            _ => self.push(voice, more.trim_start(), false),
        }
    }

    fn push(&mut self, voice: Voice, text: &str, continues: bool) {
        let block =
            |(index, bytes)| Block::Text { voice, text: span(text, bytes).into(), continues: continues || index > 0 };
        self.blocks.extend(segments(text, BLOCK_BYTES).enumerate().map(block));
    }

    pub fn call(&mut self, id: CallId, name: String, subject: &str) {
        let block = Block::Call {
            id: id.clone(),
            name,
            subject: excerpt(subject, 300),
            progress: Progress::Running(String::new()),
        };
        match self.blocks[self.settled..]
            .iter_mut()
            .rfind(|known| matches!(known, Block::Call { id: same, .. } if *same == id))
        {
            Some(known) => *known = block,
            None => self.blocks.push(block),
        }
    }

    pub fn glimpse(&mut self, call: &CallId, lines: String) {
        if let Some((_, progress)) = self.row(call) {
            *progress = Progress::Running(lines);
        }
    }

    pub fn hold(&mut self, call: &CallId) {
        self.row(call).into_iter().for_each(|(_, progress)| *progress = Progress::Waiting);
    }

    pub fn conclude(&mut self, Outcome { call, subject, report, .. }: &Outcome) {
        let Some((shown, progress)) = self.row(call) else { return };
        let (detail, below) = match (report.status, report.summary.as_str()) {
            (Status::Failed, "") => ("", excerpt(&report.output, 600)),
            (Status::Failed, summary) => {
                (summary, tail(last_lines(report.output.trim_end_matches(&format!("[{summary}]")), 4), 1000).into())
            }
            (Status::Rejected, "") => ("rejected", String::new()),
            (Status::Interrupted, "") => ("interrupted", String::new()),
            (_, summary) => (summary, String::new()),
        };
        (*shown, *progress) =
            (excerpt(subject, 300), Progress::Done { status: report.status, detail: excerpt(detail, 200), below });
    }

    fn row(&mut self, call: &CallId) -> Option<(&mut String, &mut Progress)> {
        self.blocks.iter_mut().rev().find_map(|block| match block {
            Block::Call { id, subject, progress, .. } if id == call => Some((subject, progress)),
            _ => None,
        })
    }

    pub fn settle(&mut self) {
        self.settled = self.blocks.len();
    }

    /// Takes back the answer that was streaming.
    pub fn discard(&mut self) {
        let mut streamed = self.blocks.split_off(self.settled);
        streamed
            .retain(|block| matches!(block, Block::Text { voice: Voice::Notice | Voice::Warning | Voice::Error, .. }));
        self.blocks.append(&mut streamed);
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn follows(&self) -> bool {
        self.viewport.follows()
    }

    pub fn scroll(&mut self, scroll: Scroll) {
        self.viewport.scroll(scroll);
    }

    pub fn rows(&mut self, width: usize, height: usize, spinner: char, theme: &Theme) -> Vec<Line<'static>> {
        self.viewport
            .lay_out(&Painter { blocks: &self.blocks, unfolded: self.unfolded, spinner, theme }, width, height)
            .rows
    }
}

struct Painter<'a> {
    blocks: &'a [Block],
    unfolded: bool,
    spinner: char,
    theme: &'a Theme,
}

impl Items for Painter<'_> {
    fn count(&self) -> usize {
        self.blocks.len()
    }

    fn rows(&self, index: usize, width: usize) -> Vec<Line<'static>> {
        let block = &self.blocks[index];
        let joined = match index.checked_sub(1).map(|before| (&self.blocks[before], block)) {
            None | Some((_, Block::Text { continues: true, .. }) | (Block::Call { .. }, Block::Call { .. })) => true,
            Some(_) => false,
        };
        let mut rows = if joined { Vec::new() } else { vec![Line::default()] };
        rows.extend(match block {
            Block::Text { voice: Voice::Reasoning, continues: true, .. } if !self.unfolded => Vec::new(),
            Block::Text { voice: Voice::Reasoning, text, .. } if !self.unfolded => {
                vec![clip(
                    &[Span::styled(format!("┊ reasoning (ctrl+o)  {}", excerpt(text, width)), self.theme.quiet)],
                    width,
                )]
            }
            Block::Text { voice, text, continues } => self.text(*voice, text, *continues, width),
            Block::Call { name, subject, progress, .. } => self.call(name, subject, progress, width),
        });
        rows
    }
}

impl Painter<'_> {
    fn text(&self, voice: Voice, text: &str, continues: bool, width: usize) -> Vec<Line<'static>> {
        let theme = self.theme;
        let (mark, style) = match voice {
            Voice::User => ("> ", theme.accent),
            Voice::Model => ("", Default::default()),
            Voice::Reasoning => ("┊ ", theme.quiet),
            Voice::Notice => ("· ", theme.quiet),
            Voice::Warning => ("! ", theme.warning),
            Voice::Error => ("✗ ", theme.error),
        };
        let mark = Span::styled(if continues && !mark.is_empty() { "  " } else { mark }, style);
        hang(mark, &[Span::styled(text.trim_end(), style)], width, Breaks::Words)
    }

    fn call(&self, name: &str, subject: &str, progress: &Progress, width: usize) -> Vec<Line<'static>> {
        let theme = self.theme;
        let (mark, style, detail, below) = match progress {
            Progress::Running(output) => (self.spinner, theme.accent, "", output.as_str()),
            Progress::Waiting => ('·', theme.quiet, "", ""),
            Progress::Done { status, detail, below } => {
                let style = match status {
                    Status::Ok => theme.good,
                    Status::Failed => theme.error,
                    Status::Rejected | Status::Interrupted => theme.warning,
                };
                (status.mark(), style, detail.as_str(), below.as_str())
            }
        };
        let head = [
            Span::styled(format!("{mark} "), style),
            Span::styled(format!("{:<6} ", verb(name)), theme.quiet),
            subject.into(),
        ];
        let summary = clip(&[Span::styled(format!("  {detail}"), theme.quiet)], width / 2);
        let mut rows = vec![clip(&head, width.saturating_sub(summary.width()))];
        rows[0].extend(summary);
        match progress {
            Progress::Done { .. } if detail.is_empty() && !below.is_empty() => {
                rows.extend(hang("  ".into(), &[Span::styled(below, theme.error)], width, Breaks::Words));
            }
            _ => {
                rows.extend(below.lines().map(|line| clip(&[Span::styled(format!("  │ {line}"), theme.quiet)], width)))
            }
        }
        rows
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
