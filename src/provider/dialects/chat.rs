//! Writes requests for OpenAI's Chat Completions, and for the many servers that imitate it.

use serde_json::{Value, json};

use super::chat_stream::ChatDecoder;
use super::dialect::{Decoder, Dialect, Route};
use crate::config::{Effort, ModelChoice, Quirk};
use crate::provider::history::{Answered, Input, WireMessage, images_of, reasoning_of, text_of};
use crate::provider::request::Request;

/// This is the dialect for `api = "chat"`.
pub struct Chat;

impl Dialect for Chat {
    fn route(&self, _: &ModelChoice) -> Route {
        Route {
            version: "v1",
            path: "chat/completions".into(),
        }
    }

    fn body(
        &self,
        model: &ModelChoice,
        request: &Request<'_>,
        history: &[WireMessage<'_>],
    ) -> Value {
        let routed_claude = model.has(Quirk::Router) && model.id.starts_with("anthropic/");
        let mut messages = vec![json!({ "role": "system", "content": request.system })];
        for entry in history {
            add_message(&mut messages, entry, model);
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
            Some(effort) if model.has(Quirk::Router) => {
                body["reasoning"] = json!({ "effort": effort })
            }
            Some(Effort::None) if model.has(Quirk::ThinkingSwitch) => {
                body["thinking"] = json!({ "type": "disabled" })
            }
            Some(effort) => body["reasoning_effort"] = json!(effort),
        }
        if !request.tools.is_empty() {
            let mut tools = Vec::new();
            for spec in request.tools {
                let mut tool = json!({ "type": "function", "function": spec });
                if routed_claude {
                    tool["eager_input_streaming"] = true.into();
                }
                tools.push(tool);
            }
            body["tools"] = tools.into();
        }
        body["messages"] = messages.into();
        body
    }

    fn decoder(&self, model: &ModelChoice) -> Box<dyn Decoder> {
        Box::new(ChatDecoder::new(model))
    }
}

fn add_message(messages: &mut Vec<Value>, entry: &WireMessage<'_>, model: &ModelChoice) {
    match entry {
        WireMessage::User(input) => add_input(messages, input, model),
        WireMessage::Model {
            parts,
            results,
            own,
        } => {
            let mut message = json!({ "role": "assistant", "content": text_of(parts) });
            if model.has(Quirk::ReplayReasoning) {
                let reasoning = if *own {
                    reasoning_of(parts)
                } else {
                    String::new()
                };
                message["reasoning_content"] = reasoning.into();
            }
            if let Some(details) = parts
                .iter()
                .find_map(|part| part.signature?.get("reasoning_details"))
            {
                message["reasoning_details"] = details.clone();
            }
            if !results.is_empty() {
                message["tool_calls"] = results.iter().map(call).collect();
            }
            messages.push(message);
            for Answered { call, result, .. } in results {
                messages.push(
                    json!({ "role": "tool", "tool_call_id": call.id, "content": result.text }),
                );
            }
            if let Some(input) = &images_of(results) {
                add_input(messages, input, model);
            }
        }
    }
}

fn add_input(messages: &mut Vec<Value>, input: &Input<'_>, model: &ModelChoice) {
    if model.has(Quirk::AnswerAfterResults)
        && messages.last().is_some_and(|last| last["role"] == "tool")
    {
        messages.push(json!({ "role": "assistant", "content": "I have the results." }));
    }
    let images = input
        .images
        .iter()
        .map(|image| json!({ "type": "image_url", "image_url": { "url": image.url() } }));
    let content = if input.images.is_empty() {
        json!(input.text)
    } else {
        std::iter::once(json!({ "type": "text", "text": input.text }))
            .chain(images)
            .collect()
    };
    messages.push(json!({ "role": "user", "content": content }));
}

fn call(Answered { call, .. }: &Answered<'_>) -> Value {
    json!({
        "id": call.id,
        "type": "function",
        "function": { "name": call.name, "arguments": call.arguments.get() },
    })
}

fn mark_for_cache(content: &mut Value) {
    if content.is_string() {
        *content = json!([{ "type": "text", "text": content.take() }]);
    }
    content[0]["cache_control"] = json!({ "type": "ephemeral" });
}
