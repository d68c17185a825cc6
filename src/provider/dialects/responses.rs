//! OpenAI Responses, with nothing stored on the server.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::fragment::Fragments;
use super::{Decoder, Dialect, StreamState, number, text};
use crate::config::{Effort, ModelChoice};
use crate::conversation::{Content, Usage};
use crate::provider::history::{Answered, Input, Said, WireMessage};
use crate::provider::{Delta, ProviderError, Request, Stop};

pub struct Responses;

impl Dialect for Responses {
    fn route(&self, _: &ModelChoice) -> (&'static str, String) {
        ("v1", "responses".into())
    }

    fn body(&self, model: &ModelChoice, request: &Request<'_>, turns: &[WireMessage<'_>]) -> Value {
        let mut body =
            json!({ "model": model.id, "stream": true, "store": false, "prompt_cache_key": request.cache_key });
        match model.effort {
            None => {}
            Some(Effort::None) => body["reasoning"] = json!({ "effort": "none" }),
            Some(effort) => {
                body["reasoning"] = json!({ "effort": effort, "summary": "auto" });
                body["include"] = json!(["reasoning.encrypted_content"]);
            }
        }
        if !request.tools.is_empty() {
            // Left out, `strict` may turn itself on and make every argument required.
            let tools = request.tools.iter().map(|tool| {
                json!({ "type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false })
            });
            body["tools"] = tools.collect();
        }
        body["instructions"] = request.system.into();
        body["input"] = turns.iter().flat_map(items).collect();
        body
    }

    fn decoder(&self, _: &ModelChoice) -> Box<dyn Decoder> {
        Box::<ResponsesDecoder>::default()
    }
}

fn items(turn: &WireMessage<'_>) -> Vec<Value> {
    match turn {
        WireMessage::User(input) => vec![json!({ "type": "message", "role": "user", "content": parts(input) })],
        WireMessage::Model { said, results, .. } => {
            // The server refuses an item's id without the reasoning before it, and reasoning without what followed it.
            let whole = said.iter().all(|said| said.signature.is_some());
            said.iter()
                .filter_map(|said| item(said, said.signature.filter(|_| whole)))
                .chain(results.iter().map(result))
                .collect()
        }
    }
}

fn parts(input: &Input<'_>) -> Value {
    let images =
        input.images.iter().map(|image| json!({ "type": "input_image", "image_url": image.url(), "detail": "auto" }));
    std::iter::once(json!({ "type": "input_text", "text": input.text })).chain(images).collect()
}

fn item(said: &Said<'_>, signature: Option<&Value>) -> Option<Value> {
    let mut item = match said.content {
        Content::Reasoning(_) => return signature.cloned(),
        Content::Text(text) if signature.is_none_or(|signature| signature["id"].is_null()) => {
            json!({ "type": "message", "role": "assistant", "content": text })
        }
        Content::Text(text) => {
            let content = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
            json!({ "type": "message", "role": "assistant", "status": "completed", "content": content })
        }
        Content::Call(call) => {
            json!({ "type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments.get() })
        }
    };
    signature.and_then(Value::as_object).into_iter().flatten().for_each(|(key, value)| item[key] = value.clone());
    Some(item)
}

fn result(Answered { call, result, .. }: &Answered<'_>) -> Value {
    let output = if result.images.is_empty() { json!(result.text) } else { parts(result) };
    json!({ "type": "function_call_output", "call_id": call.id, "output": output })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event<'a> {
    r#type: &'a str,
    item_id: Value,
    #[serde(borrow)]
    delta: Option<&'a RawValue>,
    summary_index: u64,
    item: Value,
    response: Value,
}

struct OpenCall {
    /// Its `id` and its `call_id`: servers differ in which a delta names.
    names: [Value; 2],
    streamed: bool,
}

#[derive(Default)]
struct ResponsesDecoder {
    calls: Vec<OpenCall>,
    fragments: Fragments,
    text_streamed: bool,
}

impl Decoder for ResponsesDecoder {
    fn event(&mut self, data: &[u8], deltas: &mut Vec<Delta>) -> Result<StreamState, ProviderError> {
        let event: Event = super::parse(data)?;
        let delta = event
            .delta
            .filter(|raw| raw.get().starts_with('"'))
            .map(|raw| self.fragments.decode(raw))
            .transpose()?
            .unwrap_or_default();
        match event.r#type.trim_start_matches("response.") {
            "output_item.added" => self.open(&event.item, deltas),
            "output_item.done" => self.close(event.item, deltas),
            "output_text.delta" | "refusal.delta" => {
                self.text_streamed = true;
                deltas.push(Delta::Text(delta));
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => deltas.push(Delta::Reasoning(delta)),
            "reasoning_summary_part.added" if event.summary_index > 0 => deltas.push(Delta::Reasoning("\n\n".into())),
            "function_call_arguments.delta" => {
                let call = self.find(&event.item_id).or(self.calls.len().checked_sub(1));
                deltas.extend(call.map(|call| self.arguments(call, delta)));
            }
            "completed" | "incomplete" => {
                deltas.push(usage(&event.response["usage"]));
                return Ok(StreamState::Closed(Some(match event.response["incomplete_details"]["reason"].as_str() {
                    Some("content_filter") => Stop::Refused("the provider's content filter".into()),
                    Some(_) => Stop::OutputLimit,
                    None => Stop::Finished,
                })));
            }
            "failed" => return Err(ProviderError::reported(None, &event.response)),
            "error" => return Err(ProviderError::reported(None, &super::parse(data)?)),
            "" => {
                return super::parse::<Value>(data)?
                    .get("error")
                    .map_or(Ok(StreamState::Going), |error| Err(ProviderError::reported(None, error)));
            }
            _ => {}
        }
        Ok(StreamState::Going)
    }
}

impl ResponsesDecoder {
    fn find(&self, name: &Value) -> Option<usize> {
        self.calls.iter().rposition(|call| !name.is_null() && call.names.contains(name))
    }

    fn arguments(&mut self, call: usize, text: String) -> Delta {
        self.calls[call].streamed |= !text.is_empty();
        Delta::Arguments { call, text }
    }

    fn open(&mut self, item: &Value, deltas: &mut Vec<Delta>) {
        match item["type"].as_str().unwrap_or_default() {
            "function_call" => {
                self.calls.push(OpenCall { names: [item["id"].clone(), item["call_id"].clone()], streamed: false });
                deltas.push(Delta::CallOpened { name: text(&item["name"]) });
            }
            "reasoning" => deltas.extend([Delta::Boundary, Delta::Reasoning(String::new())]),
            _ => deltas.push(Delta::Boundary),
        }
    }

    /// Some servers send an item only here, whole.
    fn close(&mut self, item: Value, deltas: &mut Vec<Delta>) {
        let labels = |names: &[&str]| {
            names.iter().filter(|name| item[**name].is_string()).map(|name| (*name, item[*name].clone())).collect()
        };
        match item["type"].as_str().unwrap_or_default() {
            "function_call" => {
                let call = self.find(&item["id"]).or(self.find(&item["call_id"])).unwrap_or_else(|| {
                    self.open(&item, deltas);
                    self.calls.len() - 1
                });
                deltas.extend((!self.calls[call].streamed).then(|| self.arguments(call, text(&item["arguments"]))));
                deltas.extend((call + 1 == self.calls.len()).then(|| Delta::Signature(labels(&["id", "status"]))));
            }
            "message" => {
                let whole = item["content"].as_array().into_iter().flatten().map(|part| text(&part["text"]));
                deltas.extend((!std::mem::take(&mut self.text_streamed)).then(|| Delta::Text(whole.collect())));
                deltas.push(Delta::Signature(labels(&["id", "phase"])));
            }
            "reasoning" if item["encrypted_content"].as_str().is_some_and(|content| !content.is_empty()) => {
                deltas.extend([Delta::Reasoning(String::new()), Delta::Signature(item)]);
            }
            // Without its content it cannot be sent back, and the ids after it must not be either.
            "reasoning" => deltas.push(Delta::Reasoning("…".into())),
            _ => {}
        }
    }
}

fn usage(usage: &Value) -> Delta {
    Delta::Usage(Usage {
        input_tokens: number(&usage["input_tokens"]),
        output_tokens: number(&usage["output_tokens"]),
        cache_read_tokens: number(&usage["input_tokens_details"]["cached_tokens"]),
        cache_write_tokens: number(&usage["input_tokens_details"]["cache_write_tokens"]),
        cost_usd: None,
    })
}
