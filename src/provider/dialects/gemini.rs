//! Speaks Gemini's generateContent protocol.

use serde_json::{Value, json};

use super::dialect::{Decoder, Dialect, Route, StreamState};
use super::json::{number, parse, text, whole_call};
use crate::config::{Effort, ModelChoice};
use crate::conversation::{Content, Image, Usage};
use crate::provider::delta::{Stop, StreamDelta};
use crate::provider::failure::ProviderError;
use crate::provider::history::{Answered, Input, WireMessage, WirePart, images_of};
use crate::provider::request::Request;
use crate::text::elements;

/// This is Google's documented stand-in for the signature on a call that Gemini did not make.
const UNSIGNED: &str = "skip_thought_signature_validator";

/// Gemini 2 differs from later models in how thinking is set, and cannot take images inside a
/// result.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Generation {
    Two,
    Later,
}

/// This is the dialect for `api = "gemini"`.
pub struct Gemini;

impl Dialect for Gemini {
    fn route(&self, model: &ModelChoice) -> Route {
        let path = format!(
            "models/{}:streamGenerateContent?alt=sse",
            model.id.trim_start_matches("models/")
        );
        Route {
            version: "v1beta",
            path,
        }
    }

    fn key_header(&self, _: &ModelChoice) -> Option<&'static str> {
        Some("x-goog-api-key")
    }

    fn models_path(&self) -> &'static str {
        "models?pageSize=1000"
    }

    fn body(
        &self,
        model: &ModelChoice,
        request: &Request<'_>,
        history: &[WireMessage<'_>],
    ) -> Value {
        let generation = if model.id.contains("gemini-2") {
            Generation::Two
        } else {
            Generation::Later
        };
        let mut body = json!({ "systemInstruction": { "parts": [{ "text": request.system }] } });
        if let Some(effort) = model.effort {
            let mut thinking = json!({ "includeThoughts": effort != Effort::None });
            match generation {
                Generation::Two => thinking["thinkingBudget"] = effort.budget().into(),
                Generation::Later => {
                    let level = effort
                        .clamp(Effort::Minimal, Effort::Xhigh)
                        .name()
                        .to_uppercase();
                    thinking["thinkingLevel"] = level.into();
                }
            }
            body["generationConfig"]["thinkingConfig"] = thinking;
        }
        if let Some(limit) = model.facts.max_output {
            body["generationConfig"]["maxOutputTokens"] = limit.into();
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| {
                json!({
                    "name": tool.name,
                    "description": tool.description,
                    "parametersJsonSchema": tool.parameters,
                })
            });
            body["tools"] = json!([{ "functionDeclarations": tools.collect::<Value>() }]);
        }
        body["contents"] = history
            .iter()
            .flat_map(|entry| contents(entry, generation))
            .collect();
        body
    }

    fn decoder(&self, _: &ModelChoice) -> Box<dyn Decoder> {
        Box::<GeminiDecoder>::default()
    }
}

fn contents(entry: &WireMessage<'_>, generation: Generation) -> Vec<Value> {
    let (parts, results) = match entry {
        WireMessage::User(input) => return vec![user(input)],
        WireMessage::Model { parts, results, .. } => (parts, results),
    };
    let mut parts: Vec<Value> = parts.iter().filter_map(part).collect();
    if let Some(first) = parts
        .iter_mut()
        .find(|part| part.get("functionCall").is_some())
        && first["thoughtSignature"].is_null()
    {
        first["thoughtSignature"] = UNSIGNED.into();
    }
    let mut contents = vec![json!({ "role": "model", "parts": parts })];
    if !results.is_empty() {
        let responses: Vec<_> = results
            .iter()
            .map(|answered| result(answered, generation))
            .collect();
        contents.push(json!({ "role": "user", "parts": responses }));
    }
    if generation == Generation::Two
        && let Some(images) = images_of(results)
    {
        contents.push(user(&images));
    }
    contents
}

fn image(image: &&Image) -> Value {
    json!({ "inlineData": { "mimeType": image.media_type, "data": image.data } })
}

fn user(input: &Input<'_>) -> Value {
    let mut parts = vec![json!({ "text": input.text })];
    parts.extend(input.images.iter().map(image));
    json!({ "role": "user", "parts": parts })
}

/// Copies the field of that name from `source`, if it is a string there.
fn copy_field(target: &mut Value, source: Option<&Value>, name: &str) {
    if let Some(source) = source
        && source[name].is_string()
    {
        target[name] = source[name].clone();
    }
}

fn part(&WirePart { content, signature }: &WirePart<'_>) -> Option<Value> {
    let mut part = match content {
        Content::Text(text) => json!({ "text": text }),
        Content::Reasoning(_) if signature.is_none() => return None,
        Content::Reasoning(text) => json!({ "text": text, "thought": true }),
        Content::Call(call) => {
            let mut function = json!({ "name": call.name, "args": call.arguments });
            copy_field(&mut function, signature, "id");
            json!({ "functionCall": function })
        }
    };
    copy_field(&mut part, signature, "thoughtSignature");
    Some(part)
}

fn result(
    Answered {
        call,
        signature,
        result,
        failed,
    }: &Answered<'_>,
    generation: Generation,
) -> Value {
    let key = if *failed { "error" } else { "output" };
    let mut response = json!({ "name": call.name, "response": { key: result.text } });
    if generation == Generation::Later && !result.images.is_empty() {
        response["parts"] = result.images.iter().map(image).collect();
    }
    copy_field(&mut response, *signature, "id");
    json!({ "functionResponse": response })
}

/// This decodes one generateContent stream.
#[derive(Default)]
struct GeminiDecoder {
    calls: usize,
}

impl Decoder for GeminiDecoder {
    fn event(
        &mut self,
        data: &[u8],
        deltas: &mut Vec<StreamDelta>,
    ) -> Result<StreamState, ProviderError> {
        let chunk: Value = parse(data)?;
        if !chunk["error"].is_null() {
            return Err(ProviderError::reported(None, &chunk));
        }
        let candidate = &chunk["candidates"][0];
        for part in elements(&candidate["content"]["parts"]) {
            self.part(part, deltas);
        }
        deltas.extend(chunk.get("usageMetadata").map(usage));
        let stop = match candidate["finishReason"]
            .as_str()
            .or(chunk["promptFeedback"]["blockReason"].as_str())
        {
            None | Some("FINISH_REASON_UNSPECIFIED") => return Ok(StreamState::Going),
            Some("STOP") => Stop::Finished,
            Some("MAX_TOKENS" | "CONTINUATION") => Stop::OutputLimit,
            Some(
                reason
                @ ("MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL"),
            ) => {
                return Err(ProviderError::ended_with(reason));
            }
            Some(reason @ "MISSING_THOUGHT_SIGNATURE") => {
                return Err(ProviderError::reported(Some(400), &reason.into()));
            }
            Some(reason) => Stop::Refused(format!("the provider ({reason})")),
        };
        Ok(StreamState::Complete(stop))
    }
}

impl GeminiDecoder {
    fn part(&mut self, part: &Value, deltas: &mut Vec<StreamDelta>) {
        let mut signature = json!({});
        copy_field(&mut signature, Some(part), "thoughtSignature");
        copy_field(&mut signature, part.get("functionCall"), "id");
        let is_signed = signature != json!({});
        // A signature goes back on the very part that bore it, so that part is kept apart.
        if is_signed {
            deltas.push(StreamDelta::Boundary);
        }
        match part.get("functionCall") {
            Some(call) => deltas.extend(whole_call(&mut self.calls, &call["name"], &call["args"])),
            None if part["thought"] == true => {
                deltas.push(StreamDelta::Reasoning(text(&part["text"])))
            }
            None => deltas.push(StreamDelta::Text(text(&part["text"]))),
        }
        if is_signed {
            deltas.push(StreamDelta::Signature(signature));
        }
    }
}

fn usage(usage: &Value) -> StreamDelta {
    StreamDelta::Usage(Usage {
        input_tokens: number(&usage["promptTokenCount"]),
        output_tokens: number(&usage["candidatesTokenCount"])
            .saturating_add(number(&usage["thoughtsTokenCount"])),
        cache_read_tokens: number(&usage["cachedContentTokenCount"]),
        ..Usage::default()
    })
}
