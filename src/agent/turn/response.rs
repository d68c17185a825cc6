//! Gathers one answer from its deltas, and passes on what can be shown.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::streaming_call::{Cut, StreamingCall};
use crate::agent::env::Setup;
use crate::agent::exec::CompletedCall;
use crate::agent::protocol::{Event, Frontend};
use crate::conversation::{Content, Part, Reply, Usage};
use crate::provider::{Provider, ProviderError, Request, Stop, Stream, StreamDelta};
use crate::text::{size, span};
use crate::tools::Context;

/// Deltas are passed on at most this often, however small they are.
const SHOW_EVERY: Duration = Duration::from_millis(33);
const MAX_CALLS: usize = 256;
/// This is for all of an answer but its calls. The longest that a model can give is under 2 MB.
const MAX_TEXT_BYTES: usize = 8_000_000;
/// A part counts as this much even when it is empty, since it takes memory.
const PART_BYTES: usize = 100;
/// With this many new lines of a file, going on from there beats starting again.
const MIN_LINES_WORTH_KEEPING: usize = 50;

/// Why an answer did not end properly.
pub enum ReceiveError {
    Stopped,
    Failed(ProviderError),
}

impl From<ProviderError> for ReceiveError {
    fn from(error: ProviderError) -> Self {
        Self::Failed(error)
    }
}

/// An answer that has begun, with what the last read of its stream has given.
pub struct Begun {
    stream: Stream,
    deltas: Vec<StreamDelta>,
    end: Result<Option<Stop>, ProviderError>,
}

impl Begun {
    /// It has none if the answer has ended with nothing in it.
    pub fn has_content(&self) -> bool {
        self.deltas.iter().any(StreamDelta::is_content)
    }
}

/// What a part of the answer holds so far. The calls themselves are kept apart, in their order.
enum PartKind {
    Text(String),
    Reasoning(String),
    Call,
}

/// A part of the answer that is still arriving.
struct OpenPart {
    kind: PartKind,
    signature: Option<serde_json::Value>,
    /// Whether more text of the same kind joins it.
    takes_more: bool,
}

/// One attempt's answer, as far as it has come.
pub struct Response {
    setup: Arc<Setup>,
    provider: Arc<Provider>,
    context: Context,
    frontend: Frontend,
    parts: Vec<OpenPart>,
    calls: Vec<StreamingCall>,
    usage: Usage,
    text_bytes: usize,
    argument_bytes: usize,
    /// How much of the last part's text has been passed on.
    bytes_shown: usize,
}

impl Response {
    pub fn new(
        setup: &Arc<Setup>,
        provider: &Arc<Provider>,
        context: Context,
        frontend: Frontend,
    ) -> Self {
        Self {
            setup: Arc::clone(setup),
            provider: Arc::clone(provider),
            context,
            frontend,
            parts: Vec::new(),
            calls: Vec::new(),
            usage: Usage::default(),
            text_bytes: 0,
            argument_bytes: 0,
            bytes_shown: 0,
        }
    }

    /// Sends the request, and reads the answer to its end.
    pub async fn receive(&mut self, request: &Request<'_>) -> Result<Stop, ReceiveError> {
        let begun = self.begin(request).await?;
        self.read_on(begun).await
    }

    /// Sends the request, and waits until the model has begun to answer. Nothing is shown yet.
    pub async fn begin(&mut self, request: &Request<'_>) -> Result<Begun, ReceiveError> {
        self.frontend
            .show_activity(if self.provider.model().sends_calls_whole() {
                "waiting: this provider sends each change whole"
            } else {
                "waiting for the model"
            });
        let stop = self.frontend.stop.clone();
        let beginning = async {
            let mut stream = self.provider.send(request).await?;
            let mut deltas = Vec::new();
            // A server may send a status of 200 and its counts, and only then refuse the request.
            loop {
                let end = stream.next(&mut deltas).await;
                let has_begun = deltas.iter().any(StreamDelta::is_content);
                if has_begun || matches!(end, Ok(Some(_))) {
                    return Ok(Begun {
                        stream,
                        deltas,
                        end,
                    });
                }
                for delta in deltas.drain(..) {
                    self.add(delta)?;
                }
                end?;
            }
        };
        stop.run_until_cancelled(beginning)
            .await
            .ok_or(ReceiveError::Stopped)?
    }

    pub async fn read_on(&mut self, begun: Begun) -> Result<Stop, ReceiveError> {
        let end = self.read(begun).await;
        self.show_news().await;
        end
    }

    pub fn is_worth_keeping(&self) -> bool {
        let mut salvaged = self
            .calls
            .iter()
            .filter_map(|call| call.salvage(&self.context));
        salvaged.any(|salvage| salvage.new_lines >= MIN_LINES_WORTH_KEEPING)
    }

    /// Takes back all that has come, and returns what it has used.
    pub fn discard(&mut self) -> Usage {
        self.parts.clear();
        self.calls.clear();
        self.frontend.emit(Event::Discard);
        self.provider.priced(std::mem::take(&mut self.usage))
    }

    /// Gives the answer as it is stored, and its calls as they are to be run.
    pub async fn finish(self, cut: Option<Cut>) -> (Reply, Vec<CompletedCall>) {
        let Self {
            setup,
            provider,
            context,
            frontend,
            parts: open_parts,
            calls,
            usage,
            ..
        } = self;
        // Arguments can be large, and each is parsed here.
        let finish_calls = move || {
            calls
                .into_iter()
                .map(|call| call.finish(cut, &setup.config.tools, &context, &frontend))
                .unzip()
        };
        let (stored_calls, completed): (Vec<_>, _) = crate::blocking(finish_calls).await;

        let mut stored_calls = stored_calls.into_iter();
        let mut parts = Vec::new();
        for OpenPart {
            kind, signature, ..
        } in open_parts
        {
            let content = match kind {
                PartKind::Text(text) | PartKind::Reasoning(text)
                    if text.is_empty() && signature.is_none() =>
                {
                    None
                }
                PartKind::Text(text) => Some(Content::Text(text)),
                PartKind::Reasoning(text) => Some(Content::Reasoning(text)),
                PartKind::Call => stored_calls.next().map(Content::Call),
            };
            if let Some(content) = content {
                parts.push(Part { content, signature });
            }
        }
        let model = provider.model();
        (
            Reply {
                model: model.name(),
                api: model.api.name().into(),
                parts,
                usage: provider.priced(usage),
            },
            completed,
        )
    }

    async fn read(&mut self, begun: Begun) -> Result<Stop, ReceiveError> {
        let Begun {
            mut stream,
            mut deltas,
            mut end,
        } = begun;
        let stop = self.frontend.stop.clone();
        let mut next_showing = Instant::now();
        let mut has_news = false;
        loop {
            has_news |= !deltas.is_empty();
            for delta in deltas.drain(..) {
                self.add(delta)?;
            }
            // Reading on after a call has passed its limit would only cost time and money.
            if self.calls.iter().any(StreamingCall::is_too_large) {
                return Ok(Stop::OutputLimit);
            }
            if let Some(stop) = end? {
                stream.release();
                return Ok(stop);
            }
            end = tokio::select! {
                biased;
                () = stop.cancelled() => return Err(ReceiveError::Stopped),
                () = sleep_until(next_showing), if has_news => {
                    self.show_news().await;
                    next_showing = Instant::now() + SHOW_EVERY;
                    has_news = false;
                    Ok(None)
                }
                end = stream.next(&mut deltas) => end,
            };
        }
    }

    fn add(&mut self, delta: StreamDelta) -> Result<(), ProviderError> {
        self.count(&delta)?;
        let open = self
            .parts
            .last_mut()
            .filter(|part| part.takes_more)
            .map(|part| &mut part.kind);
        match (delta, open) {
            (StreamDelta::Text(more), Some(PartKind::Text(text))) => text.push_str(&more),
            (StreamDelta::Reasoning(more), Some(PartKind::Reasoning(text))) => text.push_str(&more),
            (StreamDelta::Text(text), _) => self.begin_part(PartKind::Text(text)),
            (StreamDelta::Reasoning(text), _) => self.begin_part(PartKind::Reasoning(text)),
            (StreamDelta::Boundary, _) => self.end_part(None),
            (StreamDelta::Signature(signature), _) => self.end_part(Some(signature)),
            (StreamDelta::CallOpened { name }, _) => self.begin_call(&name)?,
            (StreamDelta::Arguments { call, text }, _) => {
                if let Some(call) = self.calls.get_mut(call) {
                    call.push(&text, &self.context.limits);
                }
            }
            (StreamDelta::Usage(usage), _) => self.usage = usage,
        }
        Ok(())
    }

    /// Every delta counts for something, so that any answer without an end meets a limit.
    fn count(&mut self, delta: &StreamDelta) -> Result<(), ProviderError> {
        match delta {
            StreamDelta::Arguments { text, .. } => self.argument_bytes += text.len().max(1),
            StreamDelta::Text(text) | StreamDelta::Reasoning(text) => {
                self.text_bytes += text.len().max(1)
            }
            StreamDelta::Signature(signature) => self.text_bytes += signature.to_string().len(),
            _ => self.text_bytes += 1,
        }
        let max_argument_bytes = 2 * self.context.limits.file_bytes();
        let what = if self.text_bytes > MAX_TEXT_BYTES {
            format!("text passed {}", size(MAX_TEXT_BYTES as u64))
        } else if self.argument_bytes > max_argument_bytes {
            format!(
                "calls passed {} (twice limits.file_bytes)",
                size(max_argument_bytes as u64)
            )
        } else {
            return Ok(());
        };
        Err(ProviderError::fatal(format!(
            "the answer's {what}; ask for less at once"
        )))
    }

    fn begin_part(&mut self, kind: PartKind) {
        self.show_text();
        self.parts.push(OpenPart {
            kind,
            signature: None,
            takes_more: true,
        });
        self.text_bytes += PART_BYTES;
        self.bytes_shown = 0;
    }

    fn end_part(&mut self, signature: Option<serde_json::Value>) {
        if let Some(part) = self.parts.last_mut() {
            part.takes_more = false;
            part.signature = signature.or(part.signature.take());
        }
    }

    fn begin_call(&mut self, name: &str) -> Result<(), ProviderError> {
        if self.calls.len() == MAX_CALLS {
            let why = format!(
                "the model made over {MAX_CALLS} calls in one answer; ask for less at once"
            );
            return Err(ProviderError::fatal(why));
        }
        self.begin_part(PartKind::Call);
        let call = StreamingCall::open(name, &self.setup.config.tools);
        self.frontend.emit(call.announcement());
        self.calls.push(call);
        Ok(())
    }

    fn show_text(&mut self) {
        let Some(part) = self.parts.last() else {
            return;
        };
        let (text, event): (_, fn(String) -> Event) = match &part.kind {
            PartKind::Text(text) => (text, Event::Text),
            PartKind::Reasoning(text) => (text, Event::Reasoning),
            PartKind::Call => return,
        };
        if text.len() > self.bytes_shown {
            self.frontend
                .emit(event(span(text, self.bytes_shown..).into()));
            self.bytes_shown = text.len();
        }
    }

    /// Passes on what has come since the last time. A preview reads and edits a file, so it is made
    /// on another thread.
    async fn show_news(&mut self) {
        self.show_text();
        if !self.calls.iter().any(StreamingCall::has_news) {
            return;
        }
        let mut calls = std::mem::take(&mut self.calls);
        let context = self.context.clone();
        let frontend = self.frontend.clone();
        self.calls = crate::blocking(move || {
            for call in &mut calls {
                call.show_news(&context, &frontend);
            }
            calls
        })
        .await;
    }
}
