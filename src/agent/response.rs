//! Gathers one answer from its pieces, and passes on what can be shown.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::call::{Call, CompletedCall, Cut};
use super::setup::Setup;
use super::{Event, Sink};
use crate::conversation::{Content, Part, Reply, Usage};
use crate::provider::{Delta, Provider, ProviderError, Request, Stop};
use crate::text::{size, span};
use crate::tools::Context;

/// Pieces are passed on at most this often, however small they are.
const PACE: Duration = Duration::from_millis(33);
const MAX_CALLS: usize = 256;

enum Kind {
    Text(String),
    Reasoning(String),
    Call,
}

struct Slot {
    kind: Kind,
    signature: Option<serde_json::Value>,
    /// More of the same kind joins it.
    open: bool,
}

pub struct Response {
    setup: Arc<Setup>,
    provider: Arc<Provider>,
    context: Context,
    emit: Sink,
    slots: Vec<Slot>,
    calls: Vec<Call>,
    usage: Usage,
    bytes: usize,
    /// How much of the last slot's text has been passed on.
    shown: usize,
}

impl Response {
    pub fn new(setup: &Arc<Setup>, provider: &Arc<Provider>, context: Context, emit: Sink) -> Self {
        Self {
            setup: Arc::clone(setup),
            provider: Arc::clone(provider),
            context,
            emit,
            slots: Vec::new(),
            calls: Vec::new(),
            usage: Usage::default(),
            bytes: 0,
            shown: 0,
        }
    }

    /// So much of a file has come that going on from there beats starting again.
    pub fn is_worth_keeping(&self) -> bool {
        const LINES: usize = 50;
        self.calls.iter().any(|call| call.salvage(&self.context).is_some_and(|salvage| salvage.new_lines >= LINES))
    }

    /// Takes back all that has come.
    pub fn void(&mut self) {
        (self.slots, self.calls) = Default::default();
        (self.emit)(Event::Void);
    }

    /// `None` if the user stopped it.
    pub async fn receive(
        &mut self,
        request: &Request<'_>,
        stop: &CancellationToken,
    ) -> Option<Result<Stop, ProviderError>> {
        let end = stop.run_until_cancelled(self.read(request)).await;
        self.flush();
        end
    }

    async fn read(&mut self, request: &Request<'_>) -> Result<Stop, ProviderError> {
        let whole = self.provider.model().sends_calls_whole();
        (self.emit)(Event::Activity(if whole {
            "waiting: this provider sends each change whole"
        } else {
            "waiting for the model"
        }));
        let mut stream = self.provider.send(request).await?;
        let (mut deltas, mut next_flush, mut waiting) = (Vec::new(), Instant::now(), false);
        loop {
            tokio::select! {
                biased;
                () = sleep_until(next_flush), if waiting => {
                    self.flush();
                    (next_flush, waiting) = (Instant::now() + PACE, false);
                }
                end = stream.next(&mut deltas) => {
                    waiting |= !deltas.is_empty();
                    for delta in deltas.drain(..) {
                        if let Some(stop) = self.take(delta)? {
                            return Ok(stop);
                        }
                    }
                    if let Some(stop) = end? {
                        stream.release();
                        return Ok(stop);
                    }
                }
            }
        }
    }

    /// Ends the answer early when a call has passed its limit: reading on would only cost time and money.
    fn take(&mut self, delta: Delta) -> Result<Option<Stop>, ProviderError> {
        if let Delta::Text(text) | Delta::Reasoning(text) | Delta::Arguments { text, .. } = &delta {
            self.bytes += text.len();
        }
        let limit = 4 * self.context.limits.file_bytes();
        if self.bytes > limit {
            let limit = size(limit as u64);
            return Err(ProviderError::fatal(format!(
                "the answer passed {limit} (four times limits.file_bytes); ask for less at once"
            )));
        }
        match (delta, self.slots.last_mut().filter(|slot| slot.open).map(|slot| &mut slot.kind)) {
            (Delta::Text(more), Some(Kind::Text(text))) | (Delta::Reasoning(more), Some(Kind::Reasoning(text))) => {
                text.push_str(&more)
            }
            (Delta::Text(text), _) => self.begin(Kind::Text(text)),
            (Delta::Reasoning(text), _) => self.begin(Kind::Reasoning(text)),
            (Delta::Boundary, _) => {
                if let Some(slot) = self.slots.last_mut() {
                    slot.open = false;
                }
            }
            (Delta::Signature(signature), _) => {
                if let Some(slot) = self.slots.last_mut() {
                    (slot.signature, slot.open) = (Some(signature), false);
                }
            }
            (Delta::CallOpened { .. }, _) if self.calls.len() == MAX_CALLS => {
                return Err(ProviderError::fatal(format!(
                    "the model made over {MAX_CALLS} calls in one answer; ask for less at once"
                )));
            }
            (Delta::CallOpened { name }, _) => {
                self.begin(Kind::Call);
                let call = Call::open(&name, &self.setup.tools);
                (self.emit)(call.announcement());
                self.calls.push(call);
            }
            (Delta::Arguments { call, text }, _) => {
                let Some(call) = self.calls.get_mut(call) else { return Ok(None) };
                call.push(&text, &self.context);
                return Ok(call.is_too_large().then_some(Stop::OutputLimit));
            }
            (Delta::Usage(usage), _) => self.usage = usage,
        }
        Ok(None)
    }

    fn begin(&mut self, kind: Kind) {
        self.flush();
        self.slots.push(Slot { kind, signature: None, open: true });
        self.shown = 0;
    }

    fn flush(&mut self) {
        if let Some(kind @ (Kind::Text(text) | Kind::Reasoning(text))) = self.slots.last().map(|slot| &slot.kind)
            && text.len() > self.shown
        {
            let fresh = span(text, self.shown..).to_owned();
            self.shown = text.len();
            (self.emit)(if matches!(kind, Kind::Text(_)) { Event::Text(fresh) } else { Event::Reasoning(fresh) });
        }
        for call in &mut self.calls {
            call.flush(&*self.emit);
        }
    }

    pub fn finish(self, cut: Option<Cut>) -> (Reply, Vec<CompletedCall>) {
        let (stored, calls): (Vec<_>, _) = self.calls.into_iter().map(|call| call.finish(cut, &self.context)).unzip();
        let mut stored = stored.into_iter();
        let part = |Slot { kind, signature, .. }| {
            let content = match kind {
                Kind::Text(text) | Kind::Reasoning(text) if text.is_empty() && signature.is_none() => return None,
                Kind::Text(text) => Content::Text(text),
                Kind::Reasoning(text) => Content::Reasoning(text),
                Kind::Call => Content::Call(stored.next()?),
            };
            Some(Part { content, signature })
        };
        let (model, mut parts) = (self.provider.model(), Vec::from_iter(self.slots.into_iter().filter_map(part)));
        // A reply is held for the whole session, and most have one part in room for four.
        parts.shrink_to_fit();
        (
            Reply { model: model.name(), api: model.api.name().into(), parts, usage: self.provider.priced(self.usage) },
            calls,
        )
    }
}
