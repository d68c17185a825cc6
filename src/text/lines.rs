//! Indexes text by line.

/// This is a text that grows at its end and is read by line number.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lines {
    text: String,
    /// These are the offsets just past each newline.
    ends: Vec<usize>,
}

impl Lines {
    pub fn new(text: String) -> Self {
        let ends = memchr::memchr_iter(b'\n', text.as_bytes())
            .map(|at| at + 1)
            .collect();
        Self { text, ends }
    }

    pub fn push(&mut self, delta: &str) {
        let start = self.text.len();
        self.ends
            .extend(memchr::memchr_iter(b'\n', delta.as_bytes()).map(|at| start + at + 1));
        self.text.push_str(delta);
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

    /// Returns whatever follows the last newline.
    pub fn unfinished(&self) -> &str {
        self.line(self.finished())
    }

    /// Returns the line with its newline, or nothing past the end.
    pub fn line(&self, index: usize) -> &str {
        self.range(index..index + 1)
    }

    pub fn range(&self, lines: std::ops::Range<usize>) -> &str {
        super::span(&self.text, self.start(lines.start)..self.start(lines.end))
    }

    /// Finds the line that holds the byte at `offset`.
    pub fn line_at(&self, offset: usize) -> usize {
        self.ends.partition_point(|&end| end <= offset)
    }

    /// Returns the offset at which a line starts.
    pub fn start(&self, index: usize) -> usize {
        if index == 0 {
            return 0;
        }
        self.ends.get(index - 1).copied().unwrap_or(self.text.len())
    }
}
