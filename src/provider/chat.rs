//! OpenAI Chat Completions, and the many servers that imitate it.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::fragment::Fragments;
use super::{Decoder, Dialect, Failure, Piece, Progress, Request, Stop};
use crate::config::ModelChoice;
use crate::conversation::{Step, ToolCall, Usage};

pub struct Chat;

impl Dialect for Chat {
    fn path(&self, _: &ModelChoice) -> String {
        "chat/completions".into()
    }

    fn body(&self, model: &ModelChoice, request: &Request<'_>) -> Value {
        let mut messages = vec![json!({ "role": "system", "content": request.system })];
        for step in request.steps {
            match step {
                Step::User(prompt) => messages.push(json!({ "role": "user", "content": prompt.text })),
                Step::Model(reply, outcomes) => {
                    let mut message = json!({ "role": "assistant", "content": reply.text() });
                    if !outcomes.is_empty() {
                        message["tool_calls"] = reply.calls().map(call).collect();
                    } else if reply.text().trim().is_empty() {
                        continue;
                    }
                    messages.push(message);
                    messages.extend(outcomes.iter().map(|outcome| {
                        json!({ "role": "tool", "tool_call_id": outcome.call, "content": outcome.report.output })
                    }));
                }
            }
        }
        let mut body = json!({ "model": model.id, "stream": true, "stream_options": { "include_usage": true } });
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(|tool| json!({ "type": "function", "function": tool })).collect();
        }
        body["messages"] = messages.into();
        body
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<ChatDecoder>::default()
    }
}

fn call(call: &ToolCall) -> Value {
    json!({ "id": call.id, "type": "function", "function": { "name": call.name, "arguments": call.arguments.get() } })
}

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    finish_reason: Option<Cow<'a, str>>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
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
struct ChatDecoder {
    text: Fragments,
    calls: Vec<OpenCall>,
}

impl Decoder for ChatDecoder {
    fn event(&mut self, data: &[u8], pieces: &mut Vec<Piece>) -> Result<Progress, Failure> {
        if data == b"[DONE]" {
            return Ok(Progress::Closed(None));
        }
        let chunk: Chunk = serde_json::from_slice(data).map_err(|error| Failure::malformed(&error))?;
        if let Some(error) = chunk.error {
            return Err(Failure::reported(None, &error));
        }
        pieces.extend(chunk.usage.as_ref().map(usage));
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return Ok(Progress::Going) };
        if let Some(delta) = choice.delta {
            self.delta(delta, pieces)?;
        }
        Ok(match choice.finish_reason.as_deref() {
            None | Some("") => Progress::Going,
            Some("length" | "model_length") => Progress::Complete(Stop::OutputLimit),
            Some("content_filter") => Progress::Complete(Stop::Refused("the provider's content filter".into())),
            Some(reason @ ("error" | "insufficient_system_resource")) => {
                return Err(Failure::passing(format!("the server ended the answer with \"{reason}\"")));
            }
            Some(_) => Progress::Complete(Stop::Finished),
        })
    }
}

impl ChatDecoder {
    fn delta(&mut self, delta: Delta<'_>, pieces: &mut Vec<Piece>) -> Result<(), Failure> {
        let filled = |text: Option<String>| text.filter(|text| !text.is_empty());
        pieces.extend(filled(delta.reasoning_content).or(filled(delta.reasoning)).map(Piece::Reasoning));
        let content = delta.content.map(|raw| self.text.decode(raw)).transpose()?;
        pieces.extend(filled(content).or(filled(delta.refusal)).map(Piece::Text));
        for CallDelta { index, id, function } in delta.tool_calls.into_iter().flatten() {
            let (id, name) = (filled(id), filled(function.name));
            let call = self.continued(index, id.as_deref(), name.is_some()).unwrap_or_else(|| {
                self.calls.push(OpenCall { index, id, arguments: Fragments::default(), may_be_whole: false });
                pieces.push(Piece::CallOpened { name: name.unwrap_or_default() });
                self.calls.len() - 1
            });
            let text = match function.arguments {
                Some(raw) if raw.get().starts_with('"') => self.calls[call].arguments.decode(raw)?,
                object => object.map_or("", RawValue::get).into(),
            };
            if !text.is_empty() {
                self.calls[call].may_be_whole = text.trim_end().ends_with('}');
                pieces.push(Piece::Arguments { call, text });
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
}

fn usage(usage: &Value) -> Piece {
    let details = &usage["prompt_tokens_details"];
    Piece::Usage(Usage {
        input_tokens: usage["prompt_tokens"].as_u64().unwrap_or(0),
        output_tokens: usage["completion_tokens"].as_u64().unwrap_or(0),
        cache_read_tokens: details["cached_tokens"].as_u64().or(usage["prompt_cache_hit_tokens"].as_u64()).unwrap_or(0),
        cache_write_tokens: details["cache_write_tokens"].as_u64().unwrap_or(0),
    })
}
