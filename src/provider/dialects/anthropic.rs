//! Anthropic Messages.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::fragment::Fragments;
use super::{Decoder, Dialect, StreamState, number, text};
use crate::config::{Effort, ModelChoice};
use crate::conversation::{Content, Usage};
use crate::provider::history::{Answered, Input, Said, WireMessage, is_blank};
use crate::provider::{Delta, ProviderError, Request, Stop};

/// The limit is required. This much is allowed by every current model.
const OUTPUT_TOKENS: u64 = 32_000;
/// These take a budget of tokens for thinking, where later ones take an effort.
const BUDGETED: [&str; 4] = ["-4-5", "-4-1", "-4-2025", "-3-"];

pub struct Anthropic;

impl Dialect for Anthropic {
    fn route(&self, _: &ModelChoice) -> (&'static str, String) {
        ("v1", "messages".into())
    }

    fn key_header(&self) -> Option<&'static str> {
        Some("x-api-key")
    }

    /// The older version, because every server that imitates this protocol knows it.
    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("anthropic-version", "2023-06-01")]
    }

    fn models_path(&self) -> &'static str {
        "models?limit=1000"
    }

    fn body(&self, model: &ModelChoice, request: &Request<'_>, turns: &[WireMessage<'_>]) -> Value {
        let most = model
            .facts
            .max_output
            .unwrap_or(OUTPUT_TOKENS)
            .min(model.facts.context_window.map_or(u64::MAX, |window| window / 4))
            .max(1);
        let cached = json!({ "type": "ephemeral" });
        let mut body = json!({ "model": model.id, "stream": true, "max_tokens": most });
        match model.effort.filter(|&effort| effort != Effort::None) {
            None => {}
            Some(effort) if BUDGETED.iter().any(|mark| model.id.contains(mark)) => {
                body["thinking"] =
                    json!({ "type": "enabled", "budget_tokens": effort.budget().min(most / 2).max(1024) });
            }
            Some(effort) => {
                body["thinking"] = json!({ "type": "adaptive", "display": "summarized" });
                body["output_config"] = json!({ "effort": effort.max(Effort::Low) });
            }
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| {
                json!({ "name": tool.name, "description": tool.description, "input_schema": tool.parameters, "eager_input_streaming": true })
            });
            body["tools"] = tools.collect();
        }
        body["system"] = json!([{ "type": "text", "text": request.system, "cache_control": cached }]);
        let mut messages = messages(turns);
        // The end of this request is written to the cache, and the end of the one before is read from it.
        for (_, blocks) in messages.iter_mut().rev().step_by(2).take(2) {
            if let Some(block) = blocks.last_mut() {
                block["cache_control"] = cached.clone();
            }
        }
        body["messages"] =
            messages.into_iter().map(|(role, blocks)| json!({ "role": role, "content": blocks })).collect();
        body
    }

    fn decoder(&self, _: &ModelChoice) -> Box<dyn Decoder> {
        Box::<MessagesDecoder>::default()
    }
}

fn messages(turns: &[WireMessage<'_>]) -> Vec<(&'static str, Vec<Value>)> {
    let mut messages: Vec<(&str, Vec<Value>)> = Vec::new();
    for turn in turns {
        match (turn, messages.last_mut()) {
            (WireMessage::User(input), Some(("user", results))) => results.extend(blocks(input)),
            (WireMessage::User(input), _) => messages.push(("user", blocks(input))),
            (WireMessage::Model { said, results, .. }, _) => {
                messages.push(("assistant", said.iter().filter_map(block).collect()));
                messages.extend((!results.is_empty()).then(|| ("user", results.iter().map(result).collect())));
            }
        }
    }
    messages
}

fn blocks(input: &Input<'_>) -> Vec<Value> {
    let images = input.images.iter().map(|image| json!({ "type": "image", "source": { "type": "base64", "media_type": image.media_type, "data": image.data } }));
    std::iter::once(json!({ "type": "text", "text": input.text })).chain(images).collect()
}

fn block(said: &Said<'_>) -> Option<Value> {
    Some(match said.content {
        Content::Text(_) if is_blank(said.content) => return None,
        Content::Text(text) => json!({ "type": "text", "text": text }),
        Content::Call(call) => json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments }),
        Content::Reasoning(thinking) => match said.signature?.get("data") {
            Some(data) => json!({ "type": "redacted_thinking", "data": data }),
            None => json!({ "type": "thinking", "thinking": thinking, "signature": said.signature?["signature"] }),
        },
    })
}

fn result(answered: &Answered<'_>) -> Value {
    json!({ "type": "tool_result", "tool_use_id": answered.call.id, "content": blocks(&answered.result), "is_error": answered.failed })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event<'a> {
    r#type: &'a str,
    index: u64,
    #[serde(borrow)]
    delta: WireDelta<'a>,
    content_block: Value,
    message: Value,
    usage: Value,
    error: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireDelta<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    thinking: Option<&'a RawValue>,
    partial_json: Option<&'a RawValue>,
    signature: Option<String>,
    stop_reason: Option<String>,
    stop_details: Value,
}

#[derive(Default)]
struct MessagesDecoder {
    /// The block index of each call.
    calls: Vec<u64>,
    fragments: Fragments,
    /// Not a seal until its block has ended.
    signature: Option<Value>,
    /// Fresh input, cache reads, cache writes and output. Each event repeats only some.
    tokens: [u64; 4],
}

impl Decoder for MessagesDecoder {
    fn event(&mut self, data: &[u8], deltas: &mut Vec<Delta>) -> Result<StreamState, ProviderError> {
        let event: Event = super::parse(data)?;
        match event.r#type {
            "message_start" => deltas.push(self.count(&event.message["usage"])),
            "content_block_start" => self.open(event.index, &event.content_block, deltas),
            "content_block_delta" => self.delta(event.index, event.delta, deltas)?,
            "content_block_stop" => deltas.extend(self.signature.take().map(Delta::Signature)),
            "message_delta" => {
                deltas.push(self.count(&event.usage));
                return stop(&event.delta);
            }
            "message_stop" => return Ok(StreamState::Closed(None)),
            _ if !event.error.is_null() => return Err(ProviderError::reported(None, &event.error)),
            _ => {}
        }
        Ok(StreamState::Going)
    }
}

impl MessagesDecoder {
    fn open(&mut self, index: u64, block: &Value, deltas: &mut Vec<Delta>) {
        match block["type"].as_str().unwrap_or_default() {
            "text" => deltas.extend([Delta::Boundary, Delta::Text(text(&block["text"]))]),
            "thinking" | "redacted_thinking" => {
                deltas.extend([Delta::Boundary, Delta::Reasoning(text(&block["thinking"]))]);
                self.signature = block.get("data").map(|data| json!({ "data": data }));
            }
            "tool_use" => {
                deltas.push(Delta::CallOpened { name: text(&block["name"]) });
                let given = block["input"].as_object().is_some_and(|input| !input.is_empty());
                deltas.extend(
                    given.then(|| Delta::Arguments { call: self.calls.len(), text: block["input"].to_string() }),
                );
                self.calls.push(index);
            }
            _ => {}
        }
    }

    fn delta(&mut self, index: u64, delta: WireDelta<'_>, deltas: &mut Vec<Delta>) -> Result<(), ProviderError> {
        let mut decode = |raw: Option<&RawValue>| raw.map(|raw| self.fragments.decode(raw)).transpose();
        deltas.extend(decode(delta.text)?.map(Delta::Text));
        deltas.extend(decode(delta.thinking)?.map(Delta::Reasoning));
        let call = self.calls.iter().rposition(|&block| block == index);
        deltas.extend(decode(delta.partial_json)?.zip(call).map(|(text, call)| Delta::Arguments { call, text }));
        if let Some(more) = delta.signature.filter(|more| !more.is_empty()) {
            self.signature = Some(
                json!({ "signature": self.signature.as_ref().map(|signature| text(&signature["signature"])).unwrap_or_default() + &more }),
            );
        }
        Ok(())
    }

    fn count(&mut self, usage: &Value) -> Delta {
        let names = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
        self.tokens.iter_mut().zip(names).for_each(|(known, name)| *known = number(&usage[name]).max(*known));
        let [fresh, cache_read_tokens, cache_write_tokens, output_tokens] = self.tokens;
        let input_tokens = fresh.saturating_add(cache_read_tokens).saturating_add(cache_write_tokens);
        Delta::Usage(Usage { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_usd: None })
    }
}

fn stop(delta: &WireDelta<'_>) -> Result<StreamState, ProviderError> {
    Ok(StreamState::Complete(match delta.stop_reason.as_deref() {
        None => return Ok(StreamState::Going),
        Some("max_tokens" | "model_context_window_exceeded") => Stop::OutputLimit,
        Some("refusal") => {
            Stop::Refused(format!("the model's refusal {}", text(&delta.stop_details["explanation"])).trim_end().into())
        }
        Some(reason @ ("pause_turn" | "schema_enforcement_failed")) => return Err(ProviderError::ended_with(reason)),
        Some(_) => Stop::Finished,
    }))
}
