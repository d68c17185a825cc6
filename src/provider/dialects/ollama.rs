//! Ollama's own API, which unlike its imitation of OpenAI lets us set the context window.

use serde_json::{Value, json};

use super::{Decoder, Dialect, StreamState, number, text};
use crate::config::{Effort, ModelChoice};
use crate::conversation::Usage;
use crate::provider::framing::Framing;
use crate::provider::history::{Input, WireMessage, images_of, joined};
use crate::provider::{Delta, ProviderError, Request, Stop};

pub struct Ollama;

impl Dialect for Ollama {
    fn route(&self, _: &ModelChoice) -> (&'static str, String) {
        ("api", "chat".into())
    }

    fn framing(&self) -> Framing {
        Framing::Lines
    }

    fn models_path(&self) -> &'static str {
        "tags"
    }

    fn body(&self, model: &ModelChoice, request: &Request<'_>, turns: &[WireMessage<'_>]) -> Value {
        // An error lets us compact. A silent cut would take the task itself.
        let mut body = json!({ "model": model.id, "stream": true, "truncate": false, "shift": false });
        body["options"] = json!({ "num_ctx": model.facts.context_window });
        match model.effort {
            None => {}
            Some(Effort::None) => body["think"] = false.into(),
            Some(effort) => body["think"] = json!(effort.clamp(Effort::Low, Effort::High)),
        }
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(|tool| json!({ "type": "function", "function": tool })).collect();
        }
        body["messages"] = std::iter::once(json!({ "role": "system", "content": request.system }))
            .chain(turns.iter().flat_map(messages))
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

fn messages(turn: &WireMessage<'_>) -> Vec<Value> {
    let (said, results, own) = match turn {
        WireMessage::User(input) => return vec![user(input)],
        WireMessage::Model { said, results, own } => (said, results, *own),
    };
    let mut message = json!({ "role": "assistant", "content": joined(said, false) });
    if let Some(thinking) = Some(joined(said, true)).filter(|thinking| own && !thinking.is_empty()) {
        message["thinking"] = thinking.into();
    }
    if !results.is_empty() {
        let calls = results.iter().map(|each| json!({ "id": each.call.id, "function": { "name": each.call.name, "arguments": each.call.arguments } }));
        message["tool_calls"] = calls.collect();
    }
    let answers = results.iter().map(|each| json!({ "role": "tool", "tool_name": each.call.name, "tool_call_id": each.call.id, "content": each.result.text }));
    std::iter::once(message).chain(answers).chain(images_of(results).as_ref().map(user)).collect()
}

#[derive(Default)]
struct OllamaDecoder {
    calls: usize,
}

impl Decoder for OllamaDecoder {
    fn event(&mut self, data: &[u8], deltas: &mut Vec<Delta>) -> Result<StreamState, ProviderError> {
        let line: Value = super::parse(data)?;
        if !line["error"].is_null() {
            return Err(ProviderError::reported(None, &line));
        }
        let filled = |name: &str| Some(text(&line["message"][name])).filter(|text| !text.is_empty());
        deltas.extend(filled("thinking").map(Delta::Reasoning).into_iter().chain(filled("content").map(Delta::Text)));
        for call in line["message"]["tool_calls"].as_array().into_iter().flatten() {
            deltas.extend(super::whole_call(
                &mut self.calls,
                &call["function"]["name"],
                &call["function"]["arguments"],
            ));
        }
        if line["done"] != true {
            return Ok(StreamState::Going);
        }
        let (input_tokens, output_tokens) = (number(&line["prompt_eval_count"]), number(&line["eval_count"]));
        deltas.push(Delta::Usage(Usage { input_tokens, output_tokens, ..Usage::default() }));
        Ok(StreamState::Closed(Some(if line["done_reason"] == "length" { Stop::OutputLimit } else { Stop::Finished })))
    }
}
