//! Writes requests for OpenAI's Chat Completions, and for the many servers that imitate it.

use serde_json::{Value, json};

use super::chat_stream::ChatDecoder;
use super::dialect::{Decoder, Dialect, Route};
use crate::config::{Effort, ModelChoice, Quirk};
use crate::provider::history::{Answered, Input, WireMessage, images_of, reasoning_of, text_of};
use crate::provider::request::Request;

/// This is the dialect for `api = "openai-chat"`.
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
        let routed_claude =
            model.has(Quirk::Router) && model.id.trim_start_matches('~').starts_with("anthropic/");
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
        if let Some(limit) = model.facts.max_output {
            // OpenAI's own models refuse the older name, also behind a proxy.
            let takes_newer = model.has(Quirk::CompletionTokens)
                || model.id.starts_with("gpt-") && !model.id.starts_with("gpt-oss");
            body[if takes_newer {
                "max_completion_tokens"
            } else {
                "max_tokens"
            }] = limit.into();
        }
        if model.has(Quirk::Router) {
            body["session_id"] = request.cache_key.into();
        } else if model.has(Quirk::CacheKey) {
            body["prompt_cache_key"] = request.cache_key.into();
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
            let reasoning = if *own {
                reasoning_of(parts)
            } else {
                String::new()
            };
            let signature = parts
                .iter()
                .find_map(|part| part.signature)
                .unwrap_or(&Value::Null);
            let calls: Vec<Value> = results
                .iter()
                .enumerate()
                .map(|(index, answered)| call(answered, &signature["calls"][index]))
                .collect();
            let mut message = answer(text_of(parts), reasoning, signature, model);
            if !calls.is_empty() {
                message["tool_calls"] = calls.clone().into();
            }
            messages.push(message);
            for (call, Answered { result, .. }) in calls.iter().zip(results) {
                messages.push(
                    json!({ "role": "tool", "tool_call_id": call["id"], "content": result.text }),
                );
            }
            if let Some(input) = &images_of(results) {
                add_input(messages, input, model);
            }
        }
    }
}

/// An earlier answer, with its reasoning in the form that this server wants back.
fn answer(text: String, reasoning: String, signature: &Value, model: &ModelChoice) -> Value {
    let mut message = json!({ "role": "assistant", "content": text });
    if model.has(Quirk::ThinkingChunks) && !reasoning.is_empty() {
        let mut chunks = vec![
            json!({ "type": "thinking", "thinking": [{ "type": "text", "text": reasoning }] }),
        ];
        if let Some(signature) = signature.get("thinking") {
            chunks[0]["signature"] = signature.clone();
        }
        if !text.is_empty() {
            chunks.push(json!({ "type": "text", "text": text }));
        }
        message["content"] = chunks.into();
    }
    if model.has(Quirk::ReplayReasoning) {
        message["reasoning_content"] = reasoning.into();
    }
    if let Some(details) = signature.get("reasoning_details") {
        message["reasoning_details"] = details.clone();
    }
    message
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

/// `signed` has the fields that the server wants back as it sent them.
fn call(Answered { call, .. }: &Answered<'_>, signed: &Value) -> Value {
    let mut sent = json!({
        "id": call.id,
        "type": "function",
        "function": { "name": call.name, "arguments": call.arguments.get() },
    });
    for (name, value) in signed.as_object().into_iter().flatten() {
        sent[name] = value.clone();
    }
    sent
}

fn mark_for_cache(content: &mut Value) {
    if content.is_string() {
        *content = json!([{ "type": "text", "text": content.take() }]);
    }
    content[0]["cache_control"] = json!({ "type": "ephemeral" });
}
