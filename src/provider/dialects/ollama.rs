//! Speaks Ollama's own API, which unlike its imitation of OpenAI lets us set the context window.

use serde_json::{Value, json};

use super::dialect::{Decoder, Dialect, Framing, Route, StreamState};
use super::json::{number, parse, text, whole_call};
use crate::config::{Effort, ModelChoice};
use crate::conversation::Usage;
use crate::provider::delta::{Stop, StreamDelta};
use crate::provider::failure::ProviderError;
use crate::provider::history::{Answered, Input, WireMessage, images_of, reasoning_of, text_of};
use crate::provider::request::Request;
use crate::text::elements;

/// This is the dialect for `api = "ollama"`.
pub struct Ollama;

impl Dialect for Ollama {
    fn route(&self, _: &ModelChoice) -> Route {
        Route {
            version: "api",
            path: "chat".into(),
        }
    }

    fn framing(&self) -> Framing {
        Framing::Lines
    }

    fn models_path(&self) -> &'static str {
        "tags"
    }

    fn body(
        &self,
        model: &ModelChoice,
        request: &Request<'_>,
        history: &[WireMessage<'_>],
    ) -> Value {
        // An error lets us compact. A silent cut would take the task itself.
        let mut body =
            json!({ "model": model.id, "stream": true, "truncate": false, "shift": false });
        body["options"] = json!({ "num_ctx": model.facts.context_window });
        if let Some(limit) = model.facts.max_output {
            body["options"]["num_predict"] = limit.into();
        }
        match model.effort {
            None => {}
            // It cannot be switched off, and would reason at its usual length.
            Some(Effort::None) if model.id.contains("gpt-oss") => {
                body["think"] = json!(Effort::Low)
            }
            Some(Effort::None) => body["think"] = false.into(),
            Some(effort) => body["think"] = json!(effort.clamp(Effort::Low, Effort::High)),
        }
        if !request.tools.is_empty() {
            body["tools"] = request
                .tools
                .iter()
                .map(|tool| json!({ "type": "function", "function": tool }))
                .collect();
        }
        body["messages"] = std::iter::once(json!({ "role": "system", "content": request.system }))
            .chain(history.iter().flat_map(messages))
            .collect();
        body
    }

    fn decoder(&self, _: &ModelChoice) -> Box<dyn Decoder> {
        Box::<OllamaDecoder>::default()
    }
}

fn user(input: &Input<'_>) -> Value {
    let mut message = json!({ "role": "user", "content": input.text });
    if !input.images.is_empty() {
        message["images"] = input.images.iter().map(|image| json!(image.data)).collect();
    }
    message
}

fn messages(entry: &WireMessage<'_>) -> Vec<Value> {
    let (parts, results, own) = match entry {
        WireMessage::User(input) => return vec![user(input)],
        WireMessage::Model {
            parts,
            results,
            own,
        } => (parts, results, *own),
    };
    let mut message = json!({ "role": "assistant", "content": text_of(parts) });
    let thinking = reasoning_of(parts);
    if own && !thinking.is_empty() {
        message["thinking"] = thinking.into();
    }
    if !results.is_empty() {
        let calls = results.iter().map(|Answered { call, .. }| {
            json!({ "id": call.id, "function": { "name": call.name, "arguments": call.arguments } })
        });
        message["tool_calls"] = calls.collect();
    }
    let mut messages = vec![message];
    for Answered { call, result, .. } in results {
        messages.push(json!({
            "role": "tool",
            "tool_name": call.name,
            "tool_call_id": call.id,
            "content": result.text,
        }));
    }
    if let Some(images) = images_of(results) {
        messages.push(user(&images));
    }
    messages
}

/// This decodes one stream of Ollama's chat API.
#[derive(Default)]
struct OllamaDecoder {
    calls: usize,
}

impl Decoder for OllamaDecoder {
    fn event(
        &mut self,
        data: &[u8],
        deltas: &mut Vec<StreamDelta>,
    ) -> Result<StreamState, ProviderError> {
        let line: Value = parse(data)?;
        if !line["error"].is_null() {
            return Err(ProviderError::reported(None, &line));
        }
        let thinking = text(&line["message"]["thinking"]);
        if !thinking.is_empty() {
            deltas.push(StreamDelta::Reasoning(thinking));
        }
        let content = text(&line["message"]["content"]);
        if !content.is_empty() {
            deltas.push(StreamDelta::Text(content));
        }
        for call in elements(&line["message"]["tool_calls"]) {
            deltas.extend(whole_call(
                &mut self.calls,
                &call["function"]["name"],
                &call["function"]["arguments"],
            ));
        }
        if line["done"] != true {
            return Ok(StreamState::Going);
        }
        let input_tokens = number(&line["prompt_eval_count"]);
        let output_tokens = number(&line["eval_count"]);
        deltas.push(StreamDelta::Usage(Usage {
            input_tokens,
            output_tokens,
            ..Usage::default()
        }));
        Ok(StreamState::Closed(Some(
            if line["done_reason"] == "length" {
                Stop::OutputLimit
            } else {
                Stop::Finished
            },
        )))
    }
}
