//! Sends and receives the messages of the Language Server Protocol: JSON after a length header.

use std::io::{self, BufRead, BufReader, Read, Write};

use serde_json::Value;
use tokio::sync::mpsc;

const MAX_MESSAGE_BYTES: u64 = 32_000_000;
const MAX_HEADER_BYTES: u64 = 1000;
/// A server that sends more than this while nobody listens has to wait.
const MAX_UNREAD_MESSAGES: usize = 64;

/// Both pipes block, so each has a thread of its own, which ends with the server.
pub struct Wire {
    outgoing: std::sync::mpsc::Sender<Value>,
    incoming: mpsc::Receiver<Value>,
}

impl Wire {
    pub fn new(mut input: io::PipeWriter, output: io::PipeReader) -> io::Result<Self> {
        let (outgoing, to_write) = std::sync::mpsc::channel::<Value>();
        std::thread::Builder::new()
            .name("lsp input".into())
            .spawn(move || {
                for message in to_write {
                    let body = message.to_string();
                    if write!(input, "Content-Length: {}\r\n\r\n{body}", body.len()).is_err() {
                        return;
                    }
                }
            })?;
        let (read, incoming) = mpsc::channel(MAX_UNREAD_MESSAGES);
        std::thread::Builder::new()
            .name("lsp output".into())
            .spawn(move || {
                let mut output = BufReader::new(output);
                while let Some(message) = read_message(&mut output) {
                    if read.blocking_send(message).is_err() {
                        return;
                    }
                }
            })?;
        Ok(Self { outgoing, incoming })
    }

    pub fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        // If the server is gone, `receive` says so.
        let _ = self.outgoing.send(message);
    }

    /// Returns `None` once the server has ended, or has sent something that is no message.
    pub async fn receive(&mut self) -> Option<Value> {
        self.incoming.recv().await
    }
}

pub fn read_message(output: &mut impl BufRead) -> Option<Value> {
    let mut length = None;
    loop {
        let mut line = String::new();
        if output.take(MAX_HEADER_BYTES).read_line(&mut line).ok()? == 0 {
            return None;
        }
        match line.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("content-length") => {
                length = value.trim().parse().ok()
            }
            None if line.trim().is_empty() && length.is_some() => break,
            // A launcher may print a line of its own before the server starts.
            _ => {}
        }
    }
    let length = length.filter(|length| *length <= MAX_MESSAGE_BYTES)?;
    let mut body = Vec::new();
    output.take(length).read_to_end(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_read_after_its_headers_and_anything_else_is_none() {
        for (bytes, expected) in [
            ("Content-Length: 2\r\n\r\n42", Some(42)),
            ("content-length:1\nContent-Type: x\n\n7{", Some(7)),
            ("starting\n\nContent-Length: 1\r\n\r\n7", Some(7)),
            ("Content-Length: 99999999999\r\n\r\n7", None),
            ("Content-Length: 3\r\n\r\n{", None),
            ("Content-Length: many\r\n\r\n7", None),
            ("", None),
        ] {
            assert_eq!(
                read_message(&mut bytes.as_bytes()),
                expected.map(Value::from),
                "{bytes:?}"
            );
        }
    }
}
