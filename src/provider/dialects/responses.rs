//! Speaks OpenAI's Responses protocol, with nothing stored on the server.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::dialect::{Decoder, Dialect, Route, StreamState};
use super::fragment::Fragments;
use super::json::{number, parse, text};
use crate::config::{Effort, ModelChoice, Quirk};
use crate::conversation::{Content, ToolCall, ToolSpec, Usage};
use crate::provider::delta::{Stop, StreamDelta};
use crate::provider::failure::ProviderError;
use crate::provider::history::{Answered, Input, WireMessage};
use crate::provider::request::Request;
use crate::text::{elements, span};

const CUSTOM_CALL: &str = "custom_tool_call";

/// This is the dialect for `api = "openai-responses"`.
pub struct Responses;

impl Dialect for Responses {
    fn route(&self, _: &ModelChoice) -> Route {
        Route {
            version: "v1",
            path: "responses".into(),
        }
    }

    fn body(
        &self,
        model: &ModelChoice,
        request: &Request<'_>,
        history: &[WireMessage<'_>],
    ) -> Value {
        let mut body = json!({
            "model": model.id,
            "stream": true,
            "store": false,
            "prompt_cache_key": request.cache_key,
        });
        match model.effort {
            None => {}
            Some(Effort::None) => body["reasoning"] = json!({ "effort": "none" }),
            Some(effort) => {
                body["reasoning"] = json!({ "effort": effort, "summary": "auto" });
            }
        }
        let reasons = match model.effort {
            Some(effort) => effort != Effort::None,
            None => model
                .facts
                .efforts
                .as_ref()
                .is_some_and(|efforts| !efforts.is_empty()),
        };
        if reasons {
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        if let Some(limit) = model.facts.max_output
            && !model.uses_plan()
        {
            body["max_output_tokens"] = limit.into();
        }
        let tools: Vec<Value> = request.tools.iter().map(|spec| tool(spec, model)).collect();
        let mut input = Vec::new();
        if model.uses_plan() && !tools.is_empty() {
            // A plan takes no plain tools in the usual place.
            input.push(json!({ "type": "additional_tools", "role": "developer", "tools": tools }));
        } else if !tools.is_empty() {
            body["tools"] = tools.into();
        }
        input.extend(history.iter().flat_map(|entry| items(entry, request.tools)));
        body["instructions"] = request.system.into();
        body["input"] = input.into();
        body
    }

    fn decoder(&self, _: &ModelChoice) -> Box<dyn Decoder> {
        Box::<ResponsesDecoder>::default()
    }
}

/// On a plan, some models have each tool in a namespace of its own name. A call's signature keeps
/// that, but a compacted call has no signature, and nor has one that another model made.
pub fn add_namespaces(body: &mut Value) {
    let items = body.get_mut("input").and_then(Value::as_array_mut);
    for item in items.into_iter().flatten() {
        let is_call = item["type"] == "function_call" || item["type"] == CUSTOM_CALL;
        if is_call && item["namespace"].is_null() {
            item["namespace"] = item["name"].clone();
        }
    }
}

fn tool(tool: &ToolSpec, model: &ModelChoice) -> Value {
    if let Some(grammar) = tool.text_grammar {
        let mut custom =
            json!({ "type": "custom", "name": tool.name, "description": tool.description });
        if model.has(Quirk::Grammars) {
            custom["format"] =
                json!({ "type": "grammar", "syntax": "lark", "definition": grammar });
        }
        return custom;
    }
    // Left out, `strict` may turn itself on and make every argument required.
    json!({
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.parameters,
        "strict": false,
    })
}

fn items(entry: &WireMessage<'_>, tools: &[ToolSpec]) -> Vec<Value> {
    match entry {
        WireMessage::User(input) => {
            vec![json!({ "type": "message", "role": "user", "content": parts(input) })]
        }
        WireMessage::Model { parts, results, .. } => {
            // The server refuses an item's id without the reasoning before it, and reasoning
            // without what followed it.
            let all_signed = parts.iter().all(|part| part.signature.is_some());
            let items = parts.iter().filter_map(|part| {
                let is_custom = match part.content {
                    Content::Call(call) => is_custom(call, part.signature, tools),
                    _ => false,
                };
                item(
                    part.content,
                    part.signature.filter(|_| all_signed),
                    is_custom,
                )
            });
            let results = results.iter().map(|answered| {
                result(
                    answered,
                    is_custom(answered.call, answered.signature, tools),
                )
            });
            items.chain(results).collect()
        }
    }
}

/// A call goes back as the kind of item that it came as. One from another model goes as the kind
/// that its tool is offered as.
fn is_custom(call: &ToolCall, signature: Option<&Value>, tools: &[ToolSpec]) -> bool {
    match signature {
        Some(signature) => signature["type"] == CUSTOM_CALL,
        None => tools
            .iter()
            .any(|tool| tool.name == call.name && tool.text_grammar.is_some()),
    }
}

fn parts(input: &Input<'_>) -> Value {
    let images = input
        .images
        .iter()
        .map(|image| json!({ "type": "input_image", "image_url": image.url(), "detail": "auto" }));
    std::iter::once(json!({ "type": "input_text", "text": input.text }))
        .chain(images)
        .collect()
}

fn item(content: &Content, signature: Option<&Value>, is_custom: bool) -> Option<Value> {
    let mut item = match content {
        Content::Reasoning(_) => return signature.cloned(),
        Content::Text(text) if signature.is_none_or(|signature| signature["id"].is_null()) => {
            json!({ "type": "message", "role": "assistant", "content": text })
        }
        Content::Text(text) => {
            let content = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
            json!({
                "type": "message",
                "role": "assistant",
                "status": "completed",
                "content": content,
            })
        }
        Content::Call(call) if is_custom => {
            let arguments: Value = serde_json::from_str(call.arguments.get()).unwrap_or_default();
            let input = text(&arguments["input"]);
            json!({ "type": CUSTOM_CALL, "call_id": call.id, "name": call.name, "input": input })
        }
        Content::Call(call) => {
            json!({
                "type": "function_call",
                "call_id": call.id,
                "name": call.name,
                "arguments": call.arguments.get(),
            })
        }
    };
    if let Some(Value::Object(fields)) = signature {
        for (key, value) in fields {
            item[key] = value.clone();
        }
    }
    Some(item)
}

fn result(Answered { call, result, .. }: &Answered<'_>, is_custom: bool) -> Value {
    let output = if result.images.is_empty() {
        json!(result.text)
    } else {
        parts(result)
    };
    let kind = if is_custom {
        "custom_tool_call_output"
    } else {
        "function_call_output"
    };
    json!({ "type": kind, "call_id": call.id, "output": output })
}

/// This has the fields of every kind of event, of which each kind fills a few.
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

/// This remembers a call that has begun, so that later events can be matched to it.
struct OpenCall {
    /// These are its `id` and its `call_id`, because servers differ in which a delta names.
    names: [Value; 2],
    streamed: bool,
    /// Its input is plain text. That is passed on as the JSON of an argument `input`, like any
    /// other call's.
    is_custom: bool,
}

/// This decodes one Responses stream.
#[derive(Default)]
struct ResponsesDecoder {
    calls: Vec<OpenCall>,
    fragments: Fragments,
    text_streamed: bool,
}

impl Decoder for ResponsesDecoder {
    fn event(
        &mut self,
        data: &[u8],
        deltas: &mut Vec<StreamDelta>,
    ) -> Result<StreamState, ProviderError> {
        let event: Event = parse(data)?;
        let delta = match event.delta {
            Some(raw) if raw.get().starts_with('"') => self.fragments.decode(raw)?,
            _ => String::new(),
        };
        match event.r#type.trim_start_matches("response.") {
            "output_item.added" => self.open(&event.item, deltas),
            "output_item.done" => self.close(event.item, deltas),
            "output_text.delta" | "refusal.delta" => {
                self.text_streamed = true;
                deltas.push(StreamDelta::Text(delta));
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                deltas.push(StreamDelta::Reasoning(delta))
            }
            "reasoning_summary_part.added" if event.summary_index > 0 => {
                deltas.push(StreamDelta::Reasoning("\n\n".into()))
            }
            "function_call_arguments.delta" | "custom_tool_call_input.delta" => {
                if let Some(call) = self
                    .find(&event.item_id)
                    .or(self.calls.len().checked_sub(1))
                {
                    deltas.push(self.arguments(call, delta));
                }
            }
            "completed" | "incomplete" => {
                deltas.push(usage(&event.response["usage"]));
                return Ok(StreamState::Closed(Some(
                    match event.response["incomplete_details"]["reason"].as_str() {
                        Some("content_filter") => {
                            Stop::Refused("the provider's content filter".into())
                        }
                        None if event.r#type.ends_with("completed") => Stop::Finished,
                        _ => Stop::OutputLimit,
                    },
                )));
            }
            "failed" => return Err(ProviderError::reported(None, &event.response)),
            "error" => return Err(ProviderError::reported(None, &parse(data)?)),
            "" => {
                if let Some(error) = parse::<Value>(data)?.get("error") {
                    return Err(ProviderError::reported(None, error));
                }
            }
            _ => {}
        }
        Ok(StreamState::Going)
    }
}

impl ResponsesDecoder {
    fn find(&self, name: &Value) -> Option<usize> {
        self.calls
            .iter()
            .rposition(|call| !name.is_null() && call.names.contains(name))
    }

    fn arguments(&mut self, call: usize, text: String) -> StreamDelta {
        self.calls[call].streamed |= !text.is_empty();
        if self.calls[call].is_custom {
            let quoted = Value::from(text).to_string();
            return StreamDelta::Arguments {
                call,
                text: span(&quoted, 1..quoted.len() - 1).into(),
            };
        }
        StreamDelta::Arguments { call, text }
    }

    fn open(&mut self, item: &Value, deltas: &mut Vec<StreamDelta>) {
        match item["type"].as_str().unwrap_or_default() {
            kind @ ("function_call" | CUSTOM_CALL) => {
                self.calls.push(OpenCall {
                    names: [item["id"].clone(), item["call_id"].clone()],
                    streamed: false,
                    is_custom: kind == CUSTOM_CALL,
                });
                deltas.push(StreamDelta::CallOpened {
                    name: text(&item["name"]),
                });
                if kind == CUSTOM_CALL {
                    deltas.push(StreamDelta::Arguments {
                        call: self.calls.len() - 1,
                        text: r#"{"input":""#.into(),
                    });
                }
            }
            // OpenRouter opens reasoning before it closes the message, whose id must still find its
            // text.
            "reasoning" if self.text_streamed => {}
            "reasoning" => {
                deltas.extend([StreamDelta::Boundary, StreamDelta::Reasoning(String::new())])
            }
            _ => deltas.push(StreamDelta::Boundary),
        }
    }

    /// Some servers send an item only here, whole.
    fn close(&mut self, item: Value, deltas: &mut Vec<StreamDelta>) {
        match item["type"].as_str().unwrap_or_default() {
            "function_call" | CUSTOM_CALL => {
                let call = match self.find(&item["id"]).or(self.find(&item["call_id"])) {
                    Some(call) => call,
                    None => {
                        self.open(&item, deltas);
                        self.calls.len() - 1
                    }
                };
                let is_custom = self.calls[call].is_custom;
                if !self.calls[call].streamed {
                    deltas.push(self.arguments(
                        call,
                        text(&item[if is_custom { "input" } else { "arguments" }]),
                    ));
                }
                if is_custom {
                    deltas.push(StreamDelta::Arguments {
                        call,
                        text: r#""}"#.into(),
                    });
                }
                // A signature always goes with the newest part.
                if call + 1 == self.calls.len() {
                    deltas.push(signature(
                        &item,
                        if is_custom {
                            &["id", "type", "namespace"]
                        } else {
                            &["id", "status", "namespace"]
                        },
                    ));
                }
            }
            "message" => {
                if !self.text_streamed {
                    deltas.push(StreamDelta::Text(
                        elements(&item["content"])
                            .iter()
                            .map(|part| text(&part["text"]))
                            .collect(),
                    ));
                }
                self.text_streamed = false;
                deltas.push(signature(&item, &["id", "phase"]));
            }
            // OpenAI encrypts its reasoning, and other servers give it as it is.
            "reasoning"
                if !text(&item["encrypted_content"]).is_empty()
                    || !elements(&item["content"]).is_empty() =>
            {
                deltas.extend([
                    StreamDelta::Reasoning(String::new()),
                    StreamDelta::Signature(item),
                ]);
            }
            // Without its content it cannot be sent back, and the ids after it must not be either.
            "reasoning" => deltas.push(StreamDelta::Reasoning("…".into())),
            _ => {}
        }
    }
}

/// Keeps those of the named fields that the item has, since they must go back with it.
fn signature(item: &Value, names: &[&str]) -> StreamDelta {
    let present = names.iter().copied().filter(|&name| item[name].is_string());
    StreamDelta::Signature(present.map(|name| (name, item[name].clone())).collect())
}

fn usage(usage: &Value) -> StreamDelta {
    StreamDelta::Usage(Usage {
        input_tokens: number(&usage["input_tokens"]),
        output_tokens: number(&usage["output_tokens"]),
        cache_read_tokens: number(&usage["input_tokens_details"]["cached_tokens"]),
        cache_write_tokens: number(&usage["input_tokens_details"]["cache_write_tokens"]),
        cost_usd: None,
    })
}
