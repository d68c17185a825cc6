//! Turns the stored history into messages that any provider takes.
//!
//! It runs on every request, so a session with something unsendable in it heals.

use std::borrow::Cow;

use serde_json::Value;

use super::request::Request;
use crate::config::ModelChoice;
use crate::conversation::{Content, Image, Outcome, Status, Step, ToolCall};

/// This says whether the model can take images.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Images {
    Supported,
    Unsupported,
}

/// An input is what the user or a tool gives the model. It is never blank, and has only images that
/// the model can take.
pub struct Input<'a> {
    pub text: Cow<'a, str>,
    pub images: Vec<&'a Image>,
}

/// This is one part of an earlier answer: text, reasoning or a call.
pub struct WirePart<'a> {
    pub content: &'a Content,
    /// The signature is present only when it goes back to the model that it came from.
    pub signature: Option<&'a Value>,
}

/// This pairs a tool call with its result.
pub struct Answered<'a> {
    pub call: &'a ToolCall,
    pub signature: Option<&'a Value>,
    pub result: Input<'a>,
    pub failed: bool,
}

/// This is one message of a request, before a dialect gives it its form.
pub enum WireMessage<'a> {
    User(Input<'a>),
    /// An answer has text or a call, does not end in reasoning, and has a result for each call.
    Model {
        parts: Vec<WirePart<'a>>,
        results: Vec<Answered<'a>>,
        /// The model that is being asked wrote this answer, so its reasoning may be sent back.
        own: bool,
    },
}

/// The messages start and end with the user's side, and never have two of the user's, or two bare
/// answers, in a row.
pub fn messages<'a>(
    request: &'a Request<'a>,
    model: &ModelChoice,
    images: Images,
) -> Vec<WireMessage<'a>> {
    let name = model.name();
    let mut messages = Vec::new();
    for (index, step) in request.window.steps.iter().enumerate() {
        match step {
            Step::User(prompt) => push_input(
                &mut messages,
                input(prompt.for_model(), &prompt.images, images),
            ),
            Step::Note(text) => push_input(&mut messages, input((*text).into(), &[], images)),
            Step::Model(reply, outcomes) => {
                let own = reply.model == name
                    && reply.api == model.api.name()
                    && index >= request.window.intact_from;
                let mut parts = Vec::new();
                for part in &reply.parts {
                    let signature = if own { part.signature.as_ref() } else { None };
                    if signature.is_some() || !is_blank(&part.content) {
                        parts.push(WirePart {
                            content: &part.content,
                            signature,
                        });
                    }
                }
                while parts.last().is_some_and(is_unfinished_reasoning) {
                    parts.pop();
                }
                if parts
                    .iter()
                    .any(|part| !is_blank(part.content) && !is_reasoning(part.content))
                {
                    end_with_user(&mut messages);
                    messages.push(WireMessage::Model {
                        results: results(&parts, outcomes, images),
                        parts,
                        own,
                    });
                }
            }
        }
    }
    end_with_user(&mut messages);
    messages
}

/// Adds the input as a message, or joins it to the last message if that is the user's too.
fn push_input<'a>(messages: &mut Vec<WireMessage<'a>>, input: Input<'a>) {
    match messages.last_mut() {
        Some(WireMessage::User(last)) => {
            last.text = format!("{}\n\n{}", last.text, input.text).into();
            last.images.extend(input.images);
        }
        _ => messages.push(WireMessage::User(input)),
    }
}

/// Adds a filler unless the last word is the user's or a tool's.
fn end_with_user(messages: &mut Vec<WireMessage<'_>>) {
    let needs_filler = match messages.last() {
        None => true,
        Some(WireMessage::User(_)) => false,
        Some(WireMessage::Model { results, .. }) => results.is_empty(),
    };
    if needs_filler {
        messages.push(WireMessage::User(Input {
            text: "[Go on.]".into(),
            images: Vec::new(),
        }));
    }
}

pub fn is_blank(content: &Content) -> bool {
    matches!(content, Content::Text(text) | Content::Reasoning(text) if text.trim().is_empty())
}

/// Providers refuse reasoning that nothing follows. OpenRouter alone signs an answer at its end, in
/// an item that names its format.
fn is_unfinished_reasoning(part: &WirePart<'_>) -> bool {
    is_reasoning(part.content)
        && part
            .signature
            .is_none_or(|signature| signature.get("format").is_none())
}

fn is_reasoning(content: &Content) -> bool {
    matches!(content, Content::Reasoning(_))
}

fn results<'a>(
    parts: &[WirePart<'a>],
    outcomes: &'a [Cow<'a, Outcome>],
    images: Images,
) -> Vec<Answered<'a>> {
    let mut outcomes = outcomes.iter();
    let mut results = Vec::new();
    for part in parts {
        let Content::Call(call) = part.content else {
            continue;
        };
        let Some(outcome) = outcomes.next() else {
            break;
        };
        let report = &outcome.report;
        results.push(Answered {
            call,
            signature: part.signature,
            result: input(
                report.for_model.output.as_str().into(),
                &report.for_model.images,
                images,
            ),
            failed: report.status != Status::Ok,
        });
    }
    results
}

fn input<'a>(mut text: Cow<'a, str>, attached: &'a [Image], support: Images) -> Input<'a> {
    let images = match support {
        Images::Supported => attached.iter().filter(|image| image.is_sound()).collect(),
        Images::Unsupported => Vec::new(),
    };
    if images.len() < attached.len() {
        text = format!("{text}\n[An image is left out: this model cannot take it.]").into();
    } else if text.trim().is_empty() {
        text = "[Empty.]".into();
    }
    Input { text, images }
}

/// Joins the text of an answer into one string.
pub fn text_of(parts: &[WirePart<'_>]) -> String {
    let texts = parts.iter().filter_map(|part| match part.content {
        Content::Text(text) => Some(text.as_str()),
        _ => None,
    });
    texts.collect()
}

/// Joins the reasoning of an answer into one string.
pub fn reasoning_of(parts: &[WirePart<'_>]) -> String {
    let texts = parts.iter().filter_map(|part| match part.content {
        Content::Reasoning(text) => Some(text.as_str()),
        _ => None,
    });
    texts.collect()
}

/// Some protocols allow only text in results, so the images of the results follow as the user's.
pub fn images_of<'a>(results: &[Answered<'a>]) -> Option<Input<'a>> {
    let images: Vec<_> = results
        .iter()
        .flat_map(|answered| answered.result.images.clone())
        .collect();
    if images.is_empty() {
        return None;
    }
    Some(Input {
        text: "[The images from those results.]".into(),
        images,
    })
}
