//! One answer as it arrives. It has failed until it has ended properly.

use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, timeout_at};

use super::dialects::{self, Decoder, StreamState};
use super::framing::Framer;
use super::script::Playback;
use super::{Delta, ProviderError, Stop, http};
use crate::config::ModelChoice;

/// How long to wait for the figures that follow a complete answer.
const LINGER: Duration = Duration::from_secs(3);
const SAMPLE_BYTES: usize = 2000;

pub(super) enum Source {
    Http { response: reqwest::Response, key: Option<String> },
    Scripted(Playback),
}

pub struct Stream {
    source: Source,
    reader: Reader,
    silence: Duration,
    deadline: Instant,
}

impl Stream {
    pub(super) fn new(source: Source, reader: Reader, silence: Duration) -> Self {
        Self { source, reader, silence, deadline: Instant::now() + silence }
    }

    /// Adds what comes next to `deltas`, and gives the reason once the answer has ended. Safe to cancel.
    pub async fn next(&mut self, deltas: &mut Vec<Delta>) -> Result<Option<Stop>, ProviderError> {
        let before = deltas.len();
        let read = match timeout_at(self.deadline, self.source.chunk()).await {
            Ok(Ok(Some(bytes))) => self.reader.push(&bytes, deltas),
            Ok(Ok(None)) => self.reader.finish(deltas).map(Some),
            Ok(Err(failure)) => self.reader.complete.take().map(Some).ok_or(failure),
            Err(_) => self.reader.complete.take().map(Some).ok_or_else(|| http::silent(self.silence)),
        };
        // Pings are not progress.
        if self.reader.complete.is_some() {
            self.deadline = self.deadline.min(Instant::now() + LINGER);
        } else if deltas.len() > before {
            self.deadline = Instant::now() + self.silence;
        }
        read.map_err(|failure| match &self.source {
            Source::Http { key, .. } => failure.without(key.as_deref()),
            Source::Scripted(_) => failure,
        })
    }

    /// After a proper end: reads the body out, so that its connection can serve the next request.
    pub fn release(self) {
        if let Source::Http { mut response, .. } = self.source {
            tokio::spawn(tokio::time::timeout(
                LINGER,
                async move { while let Ok(Some(_)) = response.chunk().await {} },
            ));
        }
    }
}

impl Source {
    async fn chunk(&mut self) -> Result<Option<Bytes>, ProviderError> {
        match self {
            Self::Scripted(playback) => Ok(playback.next().await),
            Self::Http { response, .. } => response.chunk().await.map_err(|error| {
                ProviderError::passing(format!(
                    "the connection was lost in the middle of the answer: {}",
                    crate::net::root_cause(&error)
                ))
            }),
        }
    }
}

/// Bytes in, pieces out, with no clock and no socket.
pub struct Reader {
    framer: Framer,
    decoder: Box<dyn Decoder>,
    complete: Option<Stop>,
    /// The start of the body, until an event shows that it is a stream.
    sample: Option<Vec<u8>>,
}

impl Reader {
    pub fn new(model: &ModelChoice, event_bytes: usize) -> Self {
        let dialect = dialects::of(model.api);
        let (framer, decoder) = (Framer::new(dialect.framing(), event_bytes), dialect.decoder(model));
        Self { framer, decoder, complete: None, sample: Some(Vec::new()) }
    }

    pub fn push(&mut self, mut bytes: &[u8], deltas: &mut Vec<Delta>) -> Result<Option<Stop>, ProviderError> {
        if let Some(sample) = &mut self.sample {
            sample.extend(bytes.iter().take(SAMPLE_BYTES - sample.len()));
        }
        while let Some(data) = self.framer.next(&mut bytes)? {
            if let Some(stop) = self.event(&data, deltas)? {
                return Ok(Some(stop));
            }
        }
        Ok(None)
    }

    pub fn finish(&mut self, deltas: &mut Vec<Delta>) -> Result<Stop, ProviderError> {
        let closed = self.framer.finish().map(|data| self.event(&data, deltas)).transpose()?.flatten();
        closed.or(self.complete.take()).ok_or_else(|| {
            let foreign = self.sample.as_deref().and_then(http::not_a_stream);
            foreign.unwrap_or_else(|| ProviderError::passing("the connection closed before the answer was complete"))
        })
    }

    fn event(&mut self, data: &[u8], deltas: &mut Vec<Delta>) -> Result<Option<Stop>, ProviderError> {
        self.sample = None;
        match self.decoder.event(data, deltas)? {
            StreamState::Going => {}
            StreamState::Complete(stop) => self.complete = Some(stop),
            StreamState::Closed(stop) => return Ok(Some(stop.or(self.complete.take()).unwrap_or(Stop::Finished))),
        }
        Ok(None)
    }
}
