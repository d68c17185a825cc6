//! Gemini's generateContent.

use serde_json::{Value, json};

use super::{Decoder, Dialect, StreamState, number, text};
use crate::config::{Effort, ModelChoice};
use crate::conversation::{Content, Image, Usage};
use crate::provider::history::{Answered, Input, Said, WireMessage};
use crate::provider::{Delta, ProviderError, Request, Stop};

/// Google's documented stand-in for the signature on a call that Gemini did not make.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub struct Gemini;

impl Dialect for Gemini {
    fn route(&self, model: &ModelChoice) -> (&'static str, String) {
        ("v1beta", format!("models/{}:streamGenerateContent?alt=sse", model.id.trim_start_matches("models/")))
    }

    fn key_header(&self) -> Option<&'static str> {
        Some("x-goog-api-key")
    }

    fn models_path(&self) -> &'static str {
        "models?pageSize=1000"
    }

    fn body(&self, model: &ModelChoice, request: &Request<'_>, turns: &[WireMessage<'_>]) -> Value {
        let older = model.id.contains("gemini-2");
        let mut body = json!({ "systemInstruction": { "parts": [{ "text": request.system }] } });
        if let Some(effort) = model.effort {
            let level = effort.clamp(Effort::Minimal, Effort::Xhigh).name().to_uppercase();
            let (key, amount) =
                if older { ("thinkingBudget", json!(effort.budget())) } else { ("thinkingLevel", json!(level)) };
            body["generationConfig"] =
                json!({ "thinkingConfig": { "includeThoughts": effort != Effort::None, key: amount } });
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| json!({ "name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters }));
            body["tools"] = json!([{ "functionDeclarations": tools.collect::<Value>() }]);
        }
        body["contents"] = turns.iter().flat_map(|turn| contents(turn, older)).collect();
        body
    }

    fn decoder(&self, _: &ModelChoice) -> Box<dyn Decoder> {
        Box::<GeminiDecoder>::default()
    }
}

fn contents(turn: &WireMessage<'_>, older: bool) -> Vec<Value> {
    let (said, results) = match turn {
        WireMessage::User(input) => return vec![user(input)],
        WireMessage::Model { said, results, .. } => (said, results),
    };
    let mut parts: Vec<Value> = said.iter().filter_map(part).collect();
    if let Some(first) = parts
        .iter_mut()
        .find(|part| part.get("functionCall").is_some())
        .filter(|first| first["thoughtSignature"].is_null())
    {
        first["thoughtSignature"] = UNSIGNED.into();
    }
    let mut contents = vec![json!({ "role": "model", "parts": parts })];
    let answers: Vec<_> = results.iter().map(|answered| result(answered, older)).collect();
    contents.extend((!answers.is_empty()).then(|| json!({ "role": "user", "parts": answers })));
    contents.extend(crate::provider::history::images_of(results).filter(|_| older).as_ref().map(user));
    contents
}

fn image(image: &&Image) -> Value {
    json!({ "inlineData": { "mimeType": image.media_type, "data": image.data } })
}

fn user(input: &Input<'_>) -> Value {
    json!({ "role": "user", "parts": std::iter::once(json!({ "text": input.text })).chain(input.images.iter().map(image)).collect::<Value>() })
}

/// Adds the field of that name from the seal, if it has one.
fn with(mut value: Value, signature: Option<&Value>, name: &str) -> Value {
    if let Some(kept) = signature.map(|signature| &signature[name]).filter(|kept| kept.is_string()) {
        value[name] = kept.clone();
    }
    value
}

fn part(Said { content, signature }: &Said<'_>) -> Option<Value> {
    let part = match content {
        Content::Text(text) => json!({ "text": text }),
        Content::Reasoning(text) => signature.map(|_| json!({ "text": text, "thought": true }))?,
        Content::Call(call) => {
            json!({ "functionCall": with(json!({ "name": call.name, "args": call.arguments }), *signature, "id") })
        }
    };
    Some(with(part, *signature, "thoughtSignature"))
}

fn result(Answered { call, signature, result, failed }: &Answered<'_>, older: bool) -> Value {
    let mut response =
        json!({ "name": call.name, "response": { if *failed { "error" } else { "output" }: result.text } });
    if !older && !result.images.is_empty() {
        response["parts"] = result.images.iter().map(image).collect();
    }
    json!({ "functionResponse": with(response, *signature, "id") })
}

#[derive(Default)]
struct GeminiDecoder {
    calls: usize,
}

impl Decoder for GeminiDecoder {
    fn event(&mut self, data: &[u8], deltas: &mut Vec<Delta>) -> Result<StreamState, ProviderError> {
        let chunk: Value = super::parse(data)?;
        if !chunk["error"].is_null() {
            return Err(ProviderError::reported(None, &chunk));
        }
        let candidate = &chunk["candidates"][0];
        candidate["content"]["parts"].as_array().into_iter().flatten().for_each(|part| self.part(part, deltas));
        deltas.extend(chunk.get("usageMetadata").map(usage));
        Ok(StreamState::Complete(
            match candidate["finishReason"].as_str().or(chunk["promptFeedback"]["blockReason"].as_str()) {
                None | Some("FINISH_REASON_UNSPECIFIED") => return Ok(StreamState::Going),
                Some("STOP") => Stop::Finished,
                Some("MAX_TOKENS" | "CONTINUATION") => Stop::OutputLimit,
                Some(reason @ ("MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL")) => {
                    return Err(ProviderError::ended_with(reason));
                }
                Some(reason @ "MISSING_THOUGHT_SIGNATURE") => {
                    return Err(ProviderError::reported(Some(400), &reason.into()));
                }
                Some(reason) => Stop::Refused(format!("the provider ({reason})")),
            },
        ))
    }
}

impl GeminiDecoder {
    fn part(&mut self, part: &Value, deltas: &mut Vec<Delta>) {
        let signature = with(with(json!({}), Some(part), "thoughtSignature"), part.get("functionCall"), "id");
        // A signature goes back on the very part that bore it, so that part is kept apart.
        let signature = (signature != json!({})).then_some(Delta::Signature(signature));
        deltas.extend(signature.is_some().then_some(Delta::Boundary));
        match part.get("functionCall") {
            Some(call) => deltas.extend(super::whole_call(&mut self.calls, &call["name"], &call["args"])),
            None if part["thought"] == true => deltas.push(Delta::Reasoning(text(&part["text"]))),
            None => deltas.push(Delta::Text(text(&part["text"]))),
        }
        deltas.extend(signature);
    }
}

fn usage(usage: &Value) -> Delta {
    Delta::Usage(Usage {
        input_tokens: number(&usage["promptTokenCount"]),
        output_tokens: number(&usage["candidatesTokenCount"]).saturating_add(number(&usage["thoughtsTokenCount"])),
        cache_read_tokens: number(&usage["cachedContentTokenCount"]),
        ..Usage::default()
    })
}
