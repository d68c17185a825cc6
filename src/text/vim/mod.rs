//! Implements vim's keys over a text and its cursor. In insert mode the keys are the caller's to handle.

mod buffer;
mod cells;
mod command;
mod history;
mod motion;
mod object;
mod target;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use buffer::Buffer;
use buffer::Register;
use cells::Region;
use command::{Action, Command, InsertPlace, NoCommand, Operator, Parser, Target};
use history::History;
use motion::{Find, Motion};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum VimMode {
    #[default]
    Insert,
    Normal,
    /// The selection runs from the anchor to the cursor.
    Visual {
        anchor: usize,
        is_lines: bool,
    },
}

/// The mode, and all that vim remembers from one command to the next.
#[derive(Default)]
pub struct Vim {
    mode: VimMode,
    /// These are the keys of a command that is not whole yet.
    pending: String,
    register: Register,
    history: History,
    last_find: Option<Find>,
    /// `.` repeats this command, with this text if it leads to insert mode.
    last_change: Option<(Command, String)>,
    /// This command has led to insert mode, and left the buffer like this.
    insertion: Option<(Command, Buffer)>,
    /// A move up or down aims for this column, which a short line on the way may lack.
    column: Option<usize>,
}

impl Vim {
    pub fn mode(&self) -> VimMode {
        self.mode
    }

    pub fn pending_keys(&self) -> &str {
        &self.pending
    }

    /// Gets ready for a new text. The register and the last change stay.
    pub fn start_over(&mut self) {
        *self = Self {
            register: std::mem::take(&mut self.register),
            last_change: self.last_change.take(),
            ..Self::default()
        };
    }

    /// Takes a key as a terminal sends it, where 27 is Esc and 18 is Ctrl+R.
    #[cfg(any(test, feature = "internals"))]
    pub fn type_raw(&mut self, key: char, buffer: &mut Buffer) {
        match key {
            '\x1b' => self.escape(buffer),
            '\x12' => self.redo(buffer),
            _ if self.mode == VimMode::Insert => buffer.insert_repeated(&key.to_string(), 1),
            _ => self.press(key, buffer),
        }
    }

    pub fn escape(&mut self, buffer: &mut Buffer) {
        if !std::mem::take(&mut self.pending).is_empty() {
            return;
        }
        match self.mode {
            VimMode::Normal => return,
            VimMode::Insert => {
                let typed = self
                    .insertion
                    .as_ref()
                    .map(|(_, before)| typed_since(before, buffer));
                self.end_insertion(typed.unwrap_or_default(), buffer);
            }
            VimMode::Visual { .. } => self.mode = VimMode::Normal,
        }
        self.come_to_rest(buffer);
    }

    /// Takes a key of normal or visual mode.
    pub fn press(&mut self, key: char, buffer: &mut Buffer) {
        self.come_to_rest(buffer);
        self.pending.push(key);
        match Parser::new(&self.pending, &mut self.last_find).command(self.mode != VimMode::Normal)
        {
            Err(NoCommand::Unfinished) => return,
            Err(NoCommand::Unknown) => {}
            Ok(command) => self.run(command, buffer),
        }
        self.pending.clear();
        // The change becomes a step of the history only at the next key, so the caller can still amend it.
        if self.mode == VimMode::Normal {
            buffer.cursor = buffer.cells().on_character(buffer.cursor);
        }
    }

    pub fn redo(&mut self, buffer: &mut Buffer) {
        self.pending.clear();
        self.history.settle(buffer);
        self.history.redo(buffer);
        self.come_to_rest(buffer);
    }

    /// The graphemes that are selected.
    pub fn selection(&self, buffer: &Buffer) -> Option<Range<usize>> {
        Some(self.selected(buffer)?.cells)
    }

    fn selected(&self, buffer: &Buffer) -> Option<Region> {
        let VimMode::Visual { anchor, is_lines } = self.mode else {
            return None;
        };
        let text = buffer.cells();
        let (first, last) = (anchor.min(buffer.cursor), anchor.max(buffer.cursor));
        Some(if is_lines {
            Region::lines(&text, first, last)
        } else {
            Region::of(first..(last + 1).min(text.len()))
        })
    }

    /// The text may also have been changed from outside, as by a paste.
    fn come_to_rest(&mut self, buffer: &mut Buffer) {
        match self.mode {
            VimMode::Insert => return,
            VimMode::Normal => buffer.cursor = buffer.cells().on_character(buffer.cursor),
            VimMode::Visual { .. } => {}
        }
        self.history.settle(buffer);
    }

    fn run(&mut self, command: Command, buffer: &mut Buffer) {
        let times = command.count.unwrap_or(1);
        let column = self.column.take();
        match command.action {
            Action::Move(motion) => self.go(motion, command.count, column, buffer),
            Action::Operate(operator, target) => {
                self.operate(operator, target, command.count, buffer)
            }
            Action::Insert(place) => {
                buffer.open(place);
                self.begin_insertion(command, buffer);
            }
            Action::Put { is_after } => {
                buffer.put(&self.register, is_after, times);
                self.last_change = Some((command, String::new()));
            }
            Action::Undo => (0..times).for_each(|_| self.history.undo(buffer)),
            Action::Repeat => self.repeat(command.count, buffer),
            Action::Visual { is_lines } => {
                self.mode = match self.mode {
                    VimMode::Visual {
                        is_lines: was_lines,
                        ..
                    } if was_lines == is_lines => VimMode::Normal,
                    VimMode::Visual { anchor, .. } => VimMode::Visual { anchor, is_lines },
                    _ => VimMode::Visual {
                        anchor: buffer.cursor,
                        is_lines,
                    },
                }
            }
            Action::Select(object) => {
                if let Some(Region { cells, is_lines }) =
                    object.region(&buffer.cells(), buffer.cursor, times)
                {
                    self.mode = VimMode::Visual {
                        anchor: cells.start,
                        is_lines,
                    };
                    buffer.cursor = if is_lines {
                        cells.end
                    } else {
                        cells.end.saturating_sub(1).max(cells.start)
                    };
                }
            }
            Action::SwapEnds => {
                if let VimMode::Visual { anchor, .. } = &mut self.mode {
                    std::mem::swap(anchor, &mut buffer.cursor);
                }
            }
        }
    }

    fn go(
        &mut self,
        motion: Motion,
        count: Option<usize>,
        column: Option<usize>,
        buffer: &mut Buffer,
    ) {
        let text = buffer.cells();
        let Some(mut target) = motion.target(&text, buffer.cursor, count) else {
            self.column = column;
            return;
        };
        match motion {
            Motion::Up | Motion::Down => {
                let column = column.unwrap_or(buffer.cursor - text.line(buffer.cursor).start);
                self.column = Some(column);
                target = target.saturating_add(column).min(text.line(target).end);
            }
            Motion::LineEnd => self.column = Some(usize::MAX),
            _ => {}
        }
        buffer.cursor = target;
    }

    fn operate(
        &mut self,
        operator: Operator,
        target: Target,
        count: Option<usize>,
        buffer: &mut Buffer,
    ) {
        let selected = self.selected(buffer);
        self.mode = VimMode::Normal;
        let Some(region) = target::region(operator, target, count, selected, buffer) else {
            return;
        };
        let command = target::for_repeat(operator, target, count, &region, buffer);
        buffer.operate(operator, &region, &mut self.register);
        match (operator, target) {
            (Operator::SwapCase, Target::Characters) => buffer.cursor = region.cells.end,
            (Operator::Replace(_), Target::Characters) => buffer.cursor = region.cells.end - 1,
            _ => {}
        }
        match operator {
            Operator::Yank => {}
            Operator::Change => self.begin_insertion(command, buffer),
            _ => self.last_change = Some((command, String::new())),
        }
    }

    fn repeat(&mut self, count: Option<usize>, buffer: &mut Buffer) {
        let Some((command, typed)) = self.last_change.clone() else {
            return;
        };
        self.run(
            Command {
                count: count.or(command.count),
                ..command
            },
            buffer,
        );
        if self.mode == VimMode::Insert {
            buffer.insert_repeated(&typed, 1);
            self.end_insertion(typed, buffer);
        }
    }

    fn begin_insertion(&mut self, command: Command, buffer: &Buffer) {
        self.mode = VimMode::Insert;
        self.insertion = Some((command, buffer.clone()));
    }

    fn end_insertion(&mut self, typed: String, buffer: &mut Buffer) {
        if let Some((command, _)) = self.insertion.take() {
            if let (Action::Insert(place), Some(times)) = (command.action, command.count) {
                let opens_line = matches!(place, InsertPlace::LineBelow | InsertPlace::LineAbove);
                buffer.insert_repeated(
                    &format!("{}{typed}", if opens_line { "\n" } else { "" }),
                    times - 1,
                );
            }
            self.last_change = Some((command, typed));
        }
        self.mode = VimMode::Normal;
        buffer.cursor = buffer
            .cursor
            .saturating_sub(1)
            .max(buffer.cells().line(buffer.cursor).start);
    }
}

/// What stands between the two parts that the cursor had on its sides. If those have been edited too, no
/// one text was typed, and this is empty.
fn typed_since(before: &Buffer, now: &Buffer) -> String {
    let text = before.cells();
    let rest = now.text.strip_prefix(&text.text(0..before.cursor));
    let typed = rest.and_then(|rest| rest.strip_suffix(&text.text(before.cursor..text.len())));
    typed.unwrap_or_default().into()
}
