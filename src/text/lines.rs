//! Text that grows at its end and is read by line number.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lines {
    text: String,
    /// The offset just past each newline.
    ends: Vec<usize>,
}

impl Lines {
    pub fn new(text: String) -> Self {
        let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1).collect();
        Self { text, ends }
    }

    pub fn push(&mut self, piece: &str) {
        let start = self.text.len();
        self.ends.extend(memchr::memchr_iter(b'\n', piece.as_bytes()).map(|at| start + at + 1));
        self.text.push_str(piece);
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Counts a last line that has no newline.
    pub fn count(&self) -> usize {
        self.finished() + usize::from(!self.unfinished().is_empty())
    }

    pub fn finished(&self) -> usize {
        self.ends.len()
    }

    /// Whatever follows the last newline.
    pub fn unfinished(&self) -> &str {
        self.line(self.finished())
    }

    /// The line with its newline; empty past the end.
    pub fn line(&self, index: usize) -> &str {
        self.range(index..index + 1)
    }

    pub fn range(&self, lines: std::ops::Range<usize>) -> &str {
        super::span(&self.text, self.start(lines.start)..self.start(lines.end))
    }

    /// The line that holds the byte at `offset`.
    pub fn line_at(&self, offset: usize) -> usize {
        self.ends.partition_point(|&end| end <= offset)
    }

    /// The offset at which a line starts.
    pub fn start(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.ends.get(before).copied().unwrap_or(self.text.len()))
    }
}
