//! Cuts a byte stream into events. Bytes are framed first and decoded after, so a split character
//! is safe.

use crate::provider::dialects::Framing;
use crate::provider::failure::ProviderError;
use crate::text::size;

/// A framer collects bytes until they make a whole event.
pub struct Framer {
    framing: Framing,
    limit: usize,
    /// This is the line that has not ended yet.
    line: Vec<u8>,
    data: Vec<u8>,
    after_carriage_return: bool,
}

impl Framer {
    pub fn new(framing: Framing, limit: usize) -> Self {
        Self {
            framing,
            limit,
            line: Vec::new(),
            data: Vec::new(),
            after_carriage_return: false,
        }
    }

    /// Consumes `bytes` up to the end of the next event, and returns that event's data.
    pub fn next(&mut self, bytes: &mut &[u8]) -> Result<Option<Vec<u8>>, ProviderError> {
        while let Some(&first) = bytes.first() {
            let completes_crlf = self.after_carriage_return && first == b'\n';
            self.after_carriage_return = false;
            if completes_crlf {
                *bytes = &bytes[1..];
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', bytes);
            let (line, rest) = bytes.split_at(end.unwrap_or(bytes.len()));
            if self.data.len() + self.line.len() + line.len() > self.limit {
                let limit = size(self.limit as u64);
                return Err(ProviderError::fatal(format!(
                    "the server sent one event of more than {limit} (limits.file_bytes)"
                )));
            }
            self.line.extend_from_slice(line);
            self.after_carriage_return = rest.first() == Some(&b'\r');
            *bytes = rest.get(1..).unwrap_or_default();
            if end.is_some() && self.end_line() {
                return Ok(Some(std::mem::take(&mut self.data)));
            }
        }
        Ok(None)
    }

    /// Returns a last event that is whole, though nothing came to end it.
    pub fn finish(&mut self) -> Option<Vec<u8>> {
        let last = self
            .line
            .strip_prefix(b"data:")
            .unwrap_or(&self.line)
            .trim_ascii();
        let whole = self.line.is_empty()
            || last == b"[DONE]"
            || serde_json::from_slice::<serde_json::Map<_, _>>(last).is_ok();
        self.end_line();
        if !whole || self.data.is_empty() {
            return None;
        }
        Some(std::mem::take(&mut self.data))
    }

    /// Returns whether the line ended an event. Only data is kept, since every protocol repeats the
    /// name there.
    fn end_line(&mut self) -> bool {
        let blank = self.line.is_empty();
        let line = self
            .line
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&self.line);
        let data = match self.framing {
            Framing::Events => line.strip_prefix(b"data:"),
            Framing::Lines if line.starts_with(b"{") => Some(line),
            Framing::Lines => None,
        };
        if let Some(data) = data {
            if !self.data.is_empty() {
                self.data.push(b'\n');
            }
            self.data.extend_from_slice(data.trim_ascii());
        }
        self.line.clear();
        (blank || self.framing == Framing::Lines) && !self.data.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_end_and_comments_frame_alike_at_any_split() {
        let stream =
            b"\xef\xbb\xbfdata: a\r\n\r\n: ping\n\nevent: x\rdata:b\rdata: c\r\rdata: d\n\n";
        for size in 1..=stream.len() {
            let mut framer = Framer::new(Framing::Events, 100);
            let mut events = Vec::new();
            for mut chunk in stream.chunks(size) {
                events.extend(std::iter::from_fn(|| framer.next(&mut chunk).unwrap()));
            }
            assert_eq!(events, [b"a".to_vec(), b"b\nc".to_vec(), b"d".to_vec()]);
        }
    }

    #[test]
    fn an_endless_line_is_refused_at_the_limit() {
        let failure = Framer::new(Framing::Events, 10)
            .next(&mut &b"data: 0123456789"[..])
            .unwrap_err();
        assert!(failure.message.contains("10 bytes"), "{failure:?}");
    }
}
