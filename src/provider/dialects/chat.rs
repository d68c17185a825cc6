//! OpenAI Chat Completions, and the many servers that imitate it.

use serde_json::{Value, json};

use super::chat_stream::ChatDecoder;
use super::{Decoder, Dialect};
use crate::config::{Effort, ModelChoice, Quirk};
use crate::provider::Request;
use crate::provider::history::{Answered, Input, WireMessage, images_of, joined};

pub struct Chat;

impl Dialect for Chat {
    fn route(&self, _: &ModelChoice) -> (&'static str, String) {
        ("v1", "chat/completions".into())
    }

    fn body(&self, model: &ModelChoice, request: &Request<'_>, turns: &[WireMessage<'_>]) -> Value {
        let routed_claude = model.has(Quirk::Router) && model.id.starts_with("anthropic/");
        let mut messages = vec![json!({ "role": "system", "content": request.system })];
        for turn in turns {
            add_turn(&mut messages, turn, model);
        }
        if routed_claude {
            for at in [0, messages.len() - 1] {
                mark_for_cache(&mut messages[at]["content"]);
            }
        }
        let mut body = json!({ "model": model.id, "stream": true });
        if !model.has(Quirk::NoStreamOptions) {
            body["stream_options"] = json!({ "include_usage": true });
        }
        match model.effort {
            None => {}
            Some(effort) if model.has(Quirk::Router) => body["reasoning"] = json!({ "effort": effort }),
            Some(Effort::None) if model.has(Quirk::ThinkingSwitch) => body["thinking"] = json!({ "type": "disabled" }),
            Some(effort) => body["reasoning_effort"] = json!(effort),
        }
        if !request.tools.is_empty() {
            let tool = |tool| match routed_claude {
                true => json!({ "type": "function", "function": tool, "eager_input_streaming": true }),
                false => json!({ "type": "function", "function": tool }),
            };
            body["tools"] = request.tools.iter().map(tool).collect();
        }
        body["messages"] = messages.into();
        body
    }

    fn decoder(&self, model: &ModelChoice) -> Box<dyn Decoder> {
        Box::new(ChatDecoder::new(model.has(Quirk::ReasoningCountedApart)))
    }
}

fn add_turn(messages: &mut Vec<Value>, turn: &WireMessage<'_>, model: &ModelChoice) {
    match turn {
        WireMessage::User(input) => add_input(messages, input, model),
        WireMessage::Model { said, results, own } => {
            let mut message = json!({ "role": "assistant", "content": joined(said, false) });
            if model.has(Quirk::ReplayReasoning) {
                message["reasoning_content"] = if *own { joined(said, true) } else { String::new() }.into();
            }
            if let Some(details) = said.iter().find_map(|said| said.signature?.get("reasoning_details")) {
                message["reasoning_details"] = details.clone();
            }
            if !results.is_empty() {
                message["tool_calls"] = results.iter().map(call).collect();
            }
            messages.push(message);
            messages.extend(
                results
                    .iter()
                    .map(|each| json!({ "role": "tool", "tool_call_id": each.call.id, "content": each.result.text })),
            );
            if let Some(input) = &images_of(results) {
                add_input(messages, input, model);
            }
        }
    }
}

fn add_input(messages: &mut Vec<Value>, input: &Input<'_>, model: &ModelChoice) {
    if model.has(Quirk::AnswerAfterResults) && messages.last().is_some_and(|last| last["role"] == "tool") {
        messages.push(json!({ "role": "assistant", "content": "I have the results." }));
    }
    let images = input.images.iter().map(|image| json!({ "type": "image_url", "image_url": { "url": image.url() } }));
    let content = match input.images.is_empty() {
        true => json!(input.text),
        false => std::iter::once(json!({ "type": "text", "text": input.text })).chain(images).collect(),
    };
    messages.push(json!({ "role": "user", "content": content }));
}

fn call(Answered { call, .. }: &Answered<'_>) -> Value {
    json!({ "id": call.id, "type": "function", "function": { "name": call.name, "arguments": call.arguments.get() } })
}

fn mark_for_cache(content: &mut Value) {
    if content.is_string() {
        *content = json!([{ "type": "text", "text": content.take() }]);
    }
    content[0]["cache_control"] = json!({ "type": "ephemeral" });
}
