//! Reads a Chat Completions stream, in all the ways that servers write one.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::fragment::Fragments;
use super::think_tags::ThinkTags;
use super::{Decoder, StreamState, number, text};
use crate::conversation::Usage;
use crate::provider::{Delta, ProviderError, Stop};

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Value>,
    error: Option<Value>,
    #[serde(default)]
    x_groq: Value,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<WireDelta<'a>>,
    finish_reason: Option<Cow<'a, str>>,
}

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

#[derive(Deserialize)]
struct CallDelta<'a> {
    index: Option<i64>,
    id: Option<String>,
    #[serde(borrow, default)]
    function: Function<'a>,
}

#[derive(Default, Deserialize)]
struct Function<'a> {
    name: Option<String>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

struct OpenCall {
    index: Option<i64>,
    id: Option<String>,
    arguments: Fragments,
    /// Its arguments so far end in a brace, so they may be whole.
    may_be_whole: bool,
}

#[derive(Default)]
pub struct ChatDecoder {
    text: Fragments,
    tags: ThinkTags,
    calls: Vec<OpenCall>,
    /// OpenRouter's signed reasoning, which goes back with the answer.
    details: Vec<Value>,
    reasoning_counted_apart: bool,
}

impl Decoder for ChatDecoder {
    fn event(&mut self, data: &[u8], deltas: &mut Vec<Delta>) -> Result<StreamState, ProviderError> {
        if data == b"[DONE]" {
            self.tags.finish(deltas);
            return Ok(StreamState::Closed(None));
        }
        let chunk: Chunk = super::parse(data)?;
        if let Some(error) = chunk.error.as_ref().or(chunk.x_groq.get("error")) {
            return Err(ProviderError::reported(None, error));
        }
        deltas.extend(chunk.usage.as_ref().or(chunk.x_groq.get("usage")).map(|usage| self.usage(usage)));
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return Ok(StreamState::Going) };
        if let Some(delta) = choice.delta {
            self.delta(delta, deltas)?;
        }
        if choice.finish_reason.as_ref().is_some_and(|reason| !reason.is_empty()) {
            self.tags.finish(deltas);
            let details = std::mem::take(&mut self.details);
            deltas.extend(
                (!details.is_empty()).then(|| Delta::Signature(serde_json::json!({ "reasoning_details": details }))),
            );
        }
        Ok(match choice.finish_reason.as_deref() {
            None | Some("") => StreamState::Going,
            Some("length" | "model_length") => StreamState::Complete(Stop::OutputLimit),
            Some("content_filter") => StreamState::Complete(Stop::Refused("the provider's content filter".into())),
            Some(reason @ ("error" | "insufficient_system_resource")) => {
                return Err(ProviderError::ended_with(reason));
            }
            Some(_) => StreamState::Complete(Stop::Finished),
        })
    }
}

impl ChatDecoder {
    pub fn new(reasoning_counted_apart: bool) -> Self {
        Self { reasoning_counted_apart, ..Self::default() }
    }

    fn delta(&mut self, delta: WireDelta<'_>, deltas: &mut Vec<Delta>) -> Result<(), ProviderError> {
        let filled = |text: Option<String>| text.filter(|text| !text.is_empty());
        deltas.extend(filled(delta.reasoning_content).or(filled(delta.reasoning)).map(Delta::Reasoning));
        delta.reasoning_details.into_iter().flatten().for_each(|detail| self.keep(detail));
        match delta.content {
            // Mistral's form, which can hold reasoning.
            Some(raw) if raw.get().starts_with('[') => {
                for part in super::parse::<Vec<Value>>(raw.get().as_bytes())? {
                    deltas.extend(
                        part["thinking"]
                            .as_array()
                            .into_iter()
                            .flatten()
                            .map(|part| Delta::Reasoning(text(&part["text"]))),
                    );
                    self.tags.push(text(&part["text"]), deltas);
                }
            }
            Some(raw) => self.tags.push(self.text.decode(raw)?, deltas),
            None => {}
        }
        deltas.extend(filled(delta.refusal).map(Delta::Text));
        for CallDelta { index, id, function } in delta.tool_calls.into_iter().flatten() {
            let (id, name) = (filled(id), filled(function.name));
            let call = self.continued(index, id.as_deref(), name.is_some()).unwrap_or_else(|| {
                self.calls.push(OpenCall { index, id, arguments: Fragments::default(), may_be_whole: false });
                deltas.push(Delta::CallOpened { name: name.unwrap_or_default() });
                self.calls.len() - 1
            });
            let text = match function.arguments {
                Some(raw) if raw.get().starts_with('"') => self.calls[call].arguments.decode(raw)?,
                object => object.map_or("", RawValue::get).into(),
            };
            if !text.is_empty() {
                self.calls[call].may_be_whole = text.trim_end().ends_with('}');
                deltas.push(Delta::Arguments { call, text });
            }
        }
        Ok(())
    }

    /// The call that a delta belongs to. Servers omit and reuse both ids and indexes, and some repeat the name.
    fn continued(&self, index: Option<i64>, id: Option<&str>, named: bool) -> Option<usize> {
        let same_index = |call: &OpenCall| index.is_none() || call.index.is_none() || call.index == index;
        let same_id = |call: &OpenCall| id.is_none() || call.id.as_deref() == id;
        match self.calls.iter().rposition(|call| same_index(call) && same_id(call)) {
            Some(found) if named && id.is_none() && self.calls[found].may_be_whole => None,
            None if !named => self.calls.iter().rposition(same_index).or(self.calls.len().checked_sub(1)),
            found => found,
        }
    }

    /// The pieces of one detail go back as one.
    fn keep(&mut self, detail: Value) {
        let same = |last: &&mut Value| {
            last["index"] == detail["index"] && last["type"] == detail["type"] && detail["data"].is_null()
        };
        let (Some(Value::Object(last)), Some(more)) = (self.details.last_mut().filter(same), detail.as_object()) else {
            return self.details.push(detail);
        };
        for (key, value) in more.iter().filter(|(_, value)| !value.is_null()) {
            match last.get_mut(key) {
                Some(Value::String(so_far)) if ["text", "summary"].contains(&key.as_str()) => *so_far += &text(value),
                _ => drop(last.insert(key.clone(), value.clone())),
            }
        }
    }

    fn usage(&self, usage: &Value) -> Delta {
        let details = &usage["prompt_tokens_details"];
        let apart = if self.reasoning_counted_apart {
            number(&usage["completion_tokens_details"]["reasoning_tokens"])
        } else {
            0
        };
        Delta::Usage(Usage {
            input_tokens: number(&usage["prompt_tokens"]),
            output_tokens: number(&usage["completion_tokens"]).saturating_add(apart),
            cache_read_tokens: number(&details["cached_tokens"]).max(number(&usage["prompt_cache_hit_tokens"])),
            cache_write_tokens: number(&details["cache_write_tokens"]),
            cost_usd: usage["cost"].as_f64(),
        })
    }
}
