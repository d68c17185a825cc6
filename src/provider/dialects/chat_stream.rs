//! Reads a Chat Completions stream, in all the ways that servers write one.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::dialect::{Decoder, StreamState};
use super::fragment::Fragments;
use super::json::{number, parse, text};
use super::think_tags::ThinkTags;
use crate::config::{ModelChoice, Quirk};
use crate::conversation::Usage;
use crate::provider::delta::{Stop, StreamDelta};
use crate::provider::failure::ProviderError;
use crate::text::elements;

/// A chunk is one event of the stream.
#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Value>,
    error: Option<Value>,
    #[serde(default)]
    x_groq: Value,
}

/// A choice is one of the alternative answers, of which only the first is read.
#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<WireDelta<'a>>,
    finish_reason: Option<Cow<'a, str>>,
}

/// This is what a chunk adds to the answer.
#[derive(Deserialize)]
struct WireDelta<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    reasoning_details: Option<Vec<Value>>,
    refusal: Option<String>,
    #[serde(borrow)]
    tool_calls: Option<Vec<CallDelta<'a>>>,
}

/// This is what a chunk adds to one tool call.
#[derive(Deserialize)]
struct CallDelta<'a> {
    index: Option<i64>,
    id: Option<String>,
    #[serde(borrow, default)]
    function: Function<'a>,
    /// Gemini puts its signature here.
    extra_content: Option<Value>,
}

/// This holds a call's name, or more of its arguments, or both.
#[derive(Default, Deserialize)]
struct Function<'a> {
    name: Option<String>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

/// This remembers a call that has begun, so that later deltas can be matched to it.
struct OpenCall {
    index: Option<i64>,
    id: Option<String>,
    extra_content: Option<Value>,
    arguments: Fragments,
    /// Its arguments so far end in a brace, so they may be whole.
    may_be_whole: bool,
}

/// This decodes one Chat Completions stream.
#[derive(Default)]
pub struct ChatDecoder {
    text: Fragments,
    tags: ThinkTags,
    calls: Vec<OpenCall>,
    /// These are OpenRouter's signed reasoning, which goes back with the answer.
    details: Vec<Value>,
    /// Mistral may sign its reasoning.
    thinking_signature: Option<Value>,
    reasoning_counted_apart: bool,
}

impl Decoder for ChatDecoder {
    fn event(
        &mut self,
        data: &[u8],
        deltas: &mut Vec<StreamDelta>,
    ) -> Result<StreamState, ProviderError> {
        if data == b"[DONE]" {
            self.tags.finish(deltas);
            deltas.extend(self.take_signature().map(StreamDelta::Signature));
            return Ok(StreamState::Closed(None));
        }
        let chunk: Chunk = parse(data)?;
        if let Some(error) = chunk.error.as_ref().or(chunk.x_groq.get("error")) {
            return Err(ProviderError::reported(None, error));
        }
        if let Some(usage) = chunk.usage.as_ref().or(chunk.x_groq.get("usage")) {
            deltas.push(self.usage(usage));
        }
        let Some(choice) = chunk.choices.into_iter().flatten().next() else {
            return Ok(StreamState::Going);
        };
        if let Some(delta) = choice.delta {
            self.delta(delta, deltas)?;
        }
        if choice
            .finish_reason
            .as_ref()
            .is_some_and(|reason| !reason.is_empty())
        {
            self.tags.finish(deltas);
            deltas.extend(self.take_signature().map(StreamDelta::Signature));
        }
        Ok(match choice.finish_reason.as_deref() {
            None | Some("") => StreamState::Going,
            Some("length" | "model_length") => StreamState::Complete(Stop::OutputLimit),
            Some("content_filter") => {
                StreamState::Complete(Stop::Refused("the provider's content filter".into()))
            }
            Some(reason @ ("error" | "insufficient_system_resource")) => {
                return Err(ProviderError::ended_with(reason));
            }
            Some(_) => StreamState::Complete(Stop::Finished),
        })
    }
}

impl ChatDecoder {
    pub fn new(model: &ModelChoice) -> Self {
        Self {
            reasoning_counted_apart: model.has(Quirk::ReasoningCountedApart),
            ..Self::default()
        }
    }

    fn delta(
        &mut self,
        delta: WireDelta<'_>,
        deltas: &mut Vec<StreamDelta>,
    ) -> Result<(), ProviderError> {
        if let Some(reasoning) = non_empty(delta.reasoning_content).or(non_empty(delta.reasoning)) {
            deltas.push(StreamDelta::Reasoning(reasoning));
        }
        for detail in delta.reasoning_details.unwrap_or_default() {
            self.add_detail(detail);
        }
        match delta.content {
            // Mistral sends an array, which can hold reasoning.
            Some(raw) if raw.get().starts_with('[') => {
                for part in parse::<Vec<Value>>(raw.get().as_bytes())? {
                    for thought in elements(&part["thinking"]) {
                        deltas.push(StreamDelta::Reasoning(text(&thought["text"])));
                    }
                    if part["signature"].is_string() {
                        self.thinking_signature = Some(part["signature"].clone());
                    }
                    self.tags.push(text(&part["text"]), deltas);
                }
            }
            Some(raw) => self.tags.push(self.text.decode(raw)?, deltas),
            None => {}
        }
        if let Some(refusal) = non_empty(delta.refusal) {
            deltas.push(StreamDelta::Text(refusal));
        }
        for call in delta.tool_calls.unwrap_or_default() {
            self.call_delta(call, deltas)?;
        }
        Ok(())
    }

    fn call_delta(
        &mut self,
        delta: CallDelta<'_>,
        deltas: &mut Vec<StreamDelta>,
    ) -> Result<(), ProviderError> {
        let CallDelta {
            index,
            id,
            function,
            extra_content,
        } = delta;
        let id = non_empty(id);
        let name = non_empty(function.name);
        let call = match self.find_call(index, id.as_deref(), name.as_deref()) {
            Some(call) => call,
            None => {
                self.calls.push(OpenCall {
                    index,
                    id,
                    extra_content: None,
                    arguments: Fragments::default(),
                    may_be_whole: false,
                });
                deltas.push(StreamDelta::CallOpened {
                    name: name.unwrap_or_default(),
                });
                self.calls.len() - 1
            }
        };
        if extra_content.is_some() {
            self.calls[call].extra_content = extra_content;
        }
        let text = match function.arguments {
            Some(raw) if raw.get().starts_with('"') => self.calls[call].arguments.decode(raw)?,
            Some(object) => object.get().into(),
            None => String::new(),
        };
        if !text.is_empty() {
            self.calls[call].may_be_whole = text.trim_end().ends_with('}');
            deltas.push(StreamDelta::Arguments { call, text });
        }
        Ok(())
    }

    /// Finds the call that a delta belongs to. Servers omit and reuse both ids and indexes, and
    /// some repeat the name.
    fn find_call(&self, index: Option<i64>, id: Option<&str>, name: Option<&str>) -> Option<usize> {
        let same_index =
            |call: &OpenCall| index.is_none() || call.index.is_none() || call.index == index;
        let same_id = |call: &OpenCall| id.is_none() || call.id.as_deref() == id;
        match self
            .calls
            .iter()
            .rposition(|call| same_index(call) && same_id(call))
        {
            Some(found) if name.is_some() && id.is_none() && self.calls[found].may_be_whole => None,
            None if name.is_none() => self
                .calls
                .iter()
                .rposition(same_index)
                .or(self.calls.len().checked_sub(1)),
            found => found,
        }
    }

    /// All that has to go back with the answer, if there is anything.
    fn take_signature(&mut self) -> Option<Value> {
        let details = std::mem::take(&mut self.details);
        let is_named = |call: &OpenCall| {
            details
                .iter()
                .any(|detail| detail["id"].as_str() == call.id.as_deref() && call.id.is_some())
        };
        // A signature that names a call holds only if the calls keep the server's own ids.
        let keeps_ids = self.calls.iter().any(is_named);
        let mut calls = Vec::new();
        for call in &mut self.calls {
            let mut fields = Map::new();
            fields.extend(
                call.id
                    .clone()
                    .filter(|_| keeps_ids)
                    .map(|id| ("id".into(), id.into())),
            );
            fields.extend(
                call.extra_content
                    .take()
                    .map(|extra| ("extra_content".into(), extra)),
            );
            calls.push(fields);
        }
        let mut signature = Map::new();
        if calls.iter().any(|fields| !fields.is_empty()) {
            signature.insert("calls".into(), calls.into());
        }
        if !details.is_empty() {
            signature.insert("reasoning_details".into(), details.into());
        }
        signature.extend(
            self.thinking_signature
                .take()
                .map(|value| ("thinking".into(), value)),
        );
        (!signature.is_empty()).then(|| signature.into())
    }

    /// Joins the deltas of one detail, because they must go back as one.
    fn add_detail(&mut self, detail: Value) {
        let same = |last: &&mut Value| {
            last["index"] == detail["index"]
                && last["type"] == detail["type"]
                && detail["data"].is_null()
        };
        let (Some(Value::Object(last)), Some(more)) =
            (self.details.last_mut().filter(same), detail.as_object())
        else {
            self.details.push(detail);
            return;
        };
        for (key, value) in more.iter().filter(|(_, value)| !value.is_null()) {
            match last.get_mut(key) {
                Some(Value::String(so_far)) if ["text", "summary"].contains(&key.as_str()) => {
                    *so_far += &text(value)
                }
                _ => {
                    last.insert(key.clone(), value.clone());
                }
            }
        }
    }

    fn usage(&self, usage: &Value) -> StreamDelta {
        let details = &usage["prompt_tokens_details"];
        let apart = if self.reasoning_counted_apart {
            number(&usage["completion_tokens_details"]["reasoning_tokens"])
        } else {
            0
        };
        StreamDelta::Usage(Usage {
            input_tokens: number(&usage["prompt_tokens"]),
            output_tokens: number(&usage["completion_tokens"]).saturating_add(apart),
            cache_read_tokens: number(&details["cached_tokens"])
                .max(number(&usage["prompt_cache_hit_tokens"])),
            cache_write_tokens: number(&details["cache_write_tokens"]),
            cost_usd: usage["cost"].as_f64(),
        })
    }
}

fn non_empty(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}
