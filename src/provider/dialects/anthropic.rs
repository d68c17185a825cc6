//! Speaks Anthropic's Messages protocol.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::dialect::{Decoder, Dialect, Route, StreamState};
use super::fragment::Fragments;
use super::json::{number, parse, text};
use crate::config::{Cloud, Effort, ModelChoice, ModelName, Quirk, bedrock};
use crate::conversation::{Content, Usage};
use crate::provider::delta::{Stop, StreamDelta};
use crate::provider::failure::ProviderError;
use crate::provider::history::{Answered, Input, WireMessage, WirePart, is_blank};
use crate::provider::request::Request;

pub const BETA_HEADER: &str = "anthropic-beta";
/// The limit is required. This much is allowed by every current model.
const OUTPUT_TOKENS: u64 = 32_000;
const MIN_THINKING_TOKENS: u64 = 1024;

/// This is the dialect for `api = "anthropic"`.
pub struct Anthropic;

impl Dialect for Anthropic {
    fn route(&self, model: &ModelChoice) -> Route {
        let path = match model.cloud {
            Some(Cloud::Vertex) => format!("models/{}:streamRawPredict", model.id),
            _ => "messages".into(),
        };
        Route {
            version: "v1",
            path,
        }
    }

    fn key_header(&self, model: &ModelChoice) -> Option<&'static str> {
        if model.settings.takes_key_from("ANTHROPIC_AUTH_TOKEN") || bedrock::is_mantle(model) {
            None
        } else {
            Some("x-api-key")
        }
    }

    /// The older version is named because every server that imitates this protocol knows it.
    fn headers(&self, model: &ModelChoice) -> Vec<(&'static str, &'static str)> {
        let mut headers = vec![("anthropic-version", "2023-06-01")];
        if writes_notes(model) {
            headers.push((BETA_HEADER, "thinking-display-updates-2026-08-18"));
        }
        headers
    }

    fn models_path(&self) -> &'static str {
        "models?limit=1000"
    }

    fn body(
        &self,
        model: &ModelChoice,
        request: &Request<'_>,
        history: &[WireMessage<'_>],
    ) -> Value {
        let max_tokens = max_tokens(model);
        let cached = json!({ "type": "ephemeral" });
        let mut body = json!({ "model": model.id, "stream": true, "max_tokens": max_tokens });
        if model.cloud == Some(Cloud::Vertex) {
            body = json!({ "anthropic_version": "vertex-2023-10-16", "stream": true, "max_tokens": max_tokens });
        }
        match model.effort {
            None if writes_notes(model) => {
                body["thinking"] = json!({ "type": "adaptive", "display": "updates" })
            }
            None => {}
            // Left out, thinking would be on in Claude 5.
            Some(Effort::None) => body["thinking"] = json!({ "type": "disabled" }),
            // The budget has to be lower than the limit.
            Some(_) if takes_budget(&model.id) && max_tokens <= MIN_THINKING_TOKENS => {}
            Some(effort) if takes_budget(&model.id) => {
                body["thinking"] = json!({
                    "type": "enabled",
                    "budget_tokens": effort.budget().min(max_tokens / 2).max(MIN_THINKING_TOKENS),
                });
            }
            Some(effort) => {
                body["thinking"] = json!({ "type": "adaptive", "display": "summarized" });
                body["output_config"] = json!({ "effort": effort.max(Effort::Low) });
            }
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| {
                json!({
                    "name": tool.name,
                    "description": tool.description,
                    "input_schema": tool.parameters,
                    "eager_input_streaming": true,
                })
            });
            body["tools"] = tools.collect();
        }
        body["system"] =
            json!([{ "type": "text", "text": request.system, "cache_control": cached }]);
        let mut messages = messages(history);
        // The end of this request is written to the cache, and the end of the one before is read
        // from it.
        for message in messages.iter_mut().rev().step_by(2).take(2) {
            if let Some(block) = message.blocks.last_mut() {
                block["cache_control"] = cached.clone();
            }
        }
        body["messages"] = messages
            .into_iter()
            .map(|message| json!({ "role": message.role, "content": message.blocks }))
            .collect();
        body
    }

    fn decoder(&self, _: &ModelChoice) -> Box<dyn Decoder> {
        Box::<MessagesDecoder>::default()
    }
}

fn max_tokens(model: &ModelChoice) -> u64 {
    let quarter = model
        .facts
        .context_window
        .map_or(u64::MAX, |window| window / 4);
    model
        .facts
        .max_output
        .unwrap_or(OUTPUT_TOKENS.min(quarter))
        .max(1)
}

/// These models put their notes between calls into thinking blocks, which are empty unless they are
/// asked for.
fn writes_notes(model: &ModelChoice) -> bool {
    let name = ModelName::of(&model.id);
    let is = |family: &str| name.words.contains(&family);
    let is_recent = name.version >= vec![5, 5];
    // Sources disagree on where `bedrock-runtime` wants the beta, and a wrong guess would fail every
    // request.
    model.has(Quirk::ProgressNotes)
        && bedrock::runtime_region(model).is_none()
        && (is("fable") || is("mythos") || (is_recent && (is("opus") || is("sonnet"))))
}

/// Claude takes a budget of tokens for thinking up to its version 4.5, and later an effort.
fn takes_budget(id: &str) -> bool {
    let name = ModelName::of(id);
    name.words.iter().any(|word| word.ends_with("claude"))
        && matches!(name.version[..], [3, ..] | [4] | [4, 0..=5, ..])
}

/// This is a message whose blocks can still be added to and marked for the cache.
struct Message {
    role: &'static str,
    blocks: Vec<Value>,
}

fn messages(history: &[WireMessage<'_>]) -> Vec<Message> {
    let mut messages: Vec<Message> = Vec::new();
    for entry in history {
        match entry {
            WireMessage::User(input) => match messages.last_mut() {
                Some(last) if last.role == "user" => last.blocks.extend(blocks(input)),
                _ => messages.push(Message {
                    role: "user",
                    blocks: blocks(input),
                }),
            },
            WireMessage::Model { parts, results, .. } => {
                messages.push(Message {
                    role: "assistant",
                    blocks: parts.iter().filter_map(block).collect(),
                });
                if !results.is_empty() {
                    messages.push(Message {
                        role: "user",
                        blocks: results.iter().map(result).collect(),
                    });
                }
            }
        }
    }
    messages
}

fn blocks(input: &Input<'_>) -> Vec<Value> {
    let mut blocks = vec![json!({ "type": "text", "text": input.text })];
    for image in &input.images {
        let source =
            json!({ "type": "base64", "media_type": image.media_type, "data": image.data });
        blocks.push(json!({ "type": "image", "source": source }));
    }
    blocks
}

fn block(part: &WirePart<'_>) -> Option<Value> {
    Some(match part.content {
        Content::Text(_) if is_blank(part.content) => return None,
        Content::Text(text) => json!({ "type": "text", "text": text }),
        Content::Call(call) => {
            json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments })
        }
        Content::Reasoning(thinking) => {
            let signature = part.signature?;
            match signature.get("data") {
                Some(data) => json!({ "type": "redacted_thinking", "data": data }),
                None => {
                    json!({
                        "type": "thinking",
                        "thinking": thinking,
                        "signature": signature["signature"],
                    })
                }
            }
        }
    })
}

fn result(answered: &Answered<'_>) -> Value {
    json!({
        "type": "tool_result",
        "tool_use_id": answered.call.id,
        "content": blocks(&answered.result),
        // An error may hold only text, and its text says that it is one.
        "is_error": answered.failed && answered.result.images.is_empty(),
    })
}

/// This has the fields of every kind of event, of which each kind fills a few.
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

/// This is what an event adds to a block or to the message.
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

/// This decodes one Messages stream.
#[derive(Default)]
struct MessagesDecoder {
    /// This holds the block index of each call.
    calls: Vec<u64>,
    fragments: Fragments,
    /// The signature is held back until its block has ended.
    signature: Option<Value>,
    /// The counts are kept because each event repeats only some of them.
    tokens: TokenCounts,
}

/// These are the token counts as Anthropic gives them, with cached input apart from fresh input.
#[derive(Default)]
struct TokenCounts {
    fresh_input: u64,
    cache_read: u64,
    cache_write: u64,
    output: u64,
}

impl Decoder for MessagesDecoder {
    fn event(
        &mut self,
        data: &[u8],
        deltas: &mut Vec<StreamDelta>,
    ) -> Result<StreamState, ProviderError> {
        let event: Event = parse(data)?;
        match event.r#type {
            "message_start" => deltas.push(self.count(&event.message["usage"])),
            "content_block_start" => self.open(event.index, &event.content_block, deltas),
            "content_block_delta" => self.delta(event.index, event.delta, deltas)?,
            "content_block_stop" => {
                deltas.extend(self.signature.take().map(StreamDelta::Signature))
            }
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
    fn open(&mut self, index: u64, block: &Value, deltas: &mut Vec<StreamDelta>) {
        match block["type"].as_str().unwrap_or_default() {
            "text" => deltas.extend([
                StreamDelta::Boundary,
                StreamDelta::Text(text(&block["text"])),
            ]),
            "thinking" | "redacted_thinking" => {
                deltas.extend([
                    StreamDelta::Boundary,
                    StreamDelta::Reasoning(text(&block["thinking"])),
                ]);
                self.signature = block.get("data").map(|data| json!({ "data": data }));
            }
            "tool_use" => {
                deltas.push(StreamDelta::CallOpened {
                    name: text(&block["name"]),
                });
                if block["input"]
                    .as_object()
                    .is_some_and(|input| !input.is_empty())
                {
                    deltas.push(StreamDelta::Arguments {
                        call: self.calls.len(),
                        text: block["input"].to_string(),
                    });
                }
                self.calls.push(index);
            }
            _ => {}
        }
    }

    fn delta(
        &mut self,
        index: u64,
        delta: WireDelta<'_>,
        deltas: &mut Vec<StreamDelta>,
    ) -> Result<(), ProviderError> {
        if let Some(raw) = delta.text {
            deltas.push(StreamDelta::Text(self.fragments.decode(raw)?));
        }
        if let Some(raw) = delta.thinking {
            deltas.push(StreamDelta::Reasoning(self.fragments.decode(raw)?));
        }
        if let Some(raw) = delta.partial_json {
            let text = self.fragments.decode(raw)?;
            if let Some(call) = self.calls.iter().rposition(|&block| block == index) {
                deltas.push(StreamDelta::Arguments { call, text });
            }
        }
        if let Some(more) = delta.signature.filter(|more| !more.is_empty()) {
            let so_far = self
                .signature
                .as_ref()
                .map(|signature| text(&signature["signature"]))
                .unwrap_or_default();
            self.signature = Some(json!({ "signature": so_far + &more }));
        }
        Ok(())
    }

    fn count(&mut self, usage: &Value) -> StreamDelta {
        let tokens = &mut self.tokens;
        tokens.fresh_input = tokens.fresh_input.max(number(&usage["input_tokens"]));
        tokens.cache_read = tokens
            .cache_read
            .max(number(&usage["cache_read_input_tokens"]));
        tokens.cache_write = tokens
            .cache_write
            .max(number(&usage["cache_creation_input_tokens"]));
        tokens.output = tokens.output.max(number(&usage["output_tokens"]));
        StreamDelta::Usage(Usage {
            input_tokens: tokens
                .fresh_input
                .saturating_add(tokens.cache_read)
                .saturating_add(tokens.cache_write),
            output_tokens: tokens.output,
            cache_read_tokens: tokens.cache_read,
            cache_write_tokens: tokens.cache_write,
            cost_usd: None,
        })
    }
}

fn stop(delta: &WireDelta<'_>) -> Result<StreamState, ProviderError> {
    Ok(StreamState::Complete(match delta.stop_reason.as_deref() {
        None => return Ok(StreamState::Going),
        Some("max_tokens" | "model_context_window_exceeded") => Stop::OutputLimit,
        Some("refusal") => Stop::Refused(
            format!(
                "the model's refusal {}",
                text(&delta.stop_details["explanation"])
            )
            .trim_end()
            .into(),
        ),
        Some(reason @ ("pause_turn" | "schema_enforcement_failed")) => {
            return Err(ProviderError::ended_with(reason));
        }
        Some(_) => Stop::Finished,
    }))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_model_takes_a_budget_by_its_version_under_any_of_its_names() {
        for (id, takes_budget) in [
            ("claude-3-7-sonnet-latest", true),
            ("claude-sonnet-4@20250514", true),
            ("claude-sonnet-4-0", true),
            ("us.anthropic.claude-haiku-4-5-20251001-v1:0", true),
            ("claude-opus-4-6", false),
            ("claude-opus-5-5", false),
        ] {
            assert_eq!(super::takes_budget(id), takes_budget, "{id}");
        }
    }
}
