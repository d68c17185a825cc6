//! The last pass before a request: one stored history, made into what any provider takes.
//!
//! It runs on every request, so a session with something unsendable in it heals.

use std::borrow::Cow;

use serde_json::Value;

use super::Request;
use crate::config::ModelChoice;
use crate::conversation::{Content, Image, Outcome, Status, Step, ToolCall};

/// Never blank, and with only images that the model can take.
pub struct Input<'a> {
    pub text: Cow<'a, str>,
    pub images: Vec<&'a Image>,
}

pub struct Said<'a> {
    pub content: &'a Content,
    /// Present only when it goes back to where it came from.
    pub signature: Option<&'a Value>,
}

pub struct Answered<'a> {
    pub call: &'a ToolCall,
    pub signature: Option<&'a Value>,
    pub result: Input<'a>,
    pub failed: bool,
}

pub enum WireMessage<'a> {
    User(Input<'a>),
    /// It has text or a call, does not end in reasoning, and has a result for each call.
    Model {
        said: Vec<Said<'a>>,
        results: Vec<Answered<'a>>,
        /// Its reasoning may be sent back.
        own: bool,
    },
}

/// Starts and ends with the user's side, and never has two of the user's turns, or two bare answers, in a row.
pub fn turns<'a>(request: &'a Request<'a>, model: &ModelChoice, with_images: bool) -> Vec<WireMessage<'a>> {
    let (mut turns, name) = (Vec::new(), model.name());
    let filler = || WireMessage::User(Input { text: "[Go on.]".into(), images: Vec::new() });
    let user_is_next = |turns: &[WireMessage<'_>]| {
        turns.last().is_none_or(|last| matches!(last, WireMessage::Model { results, .. } if results.is_empty()))
    };
    for (index, step) in request.window.steps.iter().enumerate() {
        let input = match step {
            Step::User(prompt) => input(prompt.for_model(), &prompt.images, with_images),
            Step::Note(text) => input((*text).into(), &[], with_images),
            Step::Model(reply, outcomes) => {
                let own = reply.model == name && reply.api == model.api.name() && index >= request.window.intact_from;
                let said = reply
                    .parts
                    .iter()
                    .map(|part| Said { content: &part.content, signature: part.signature.as_ref().filter(|_| own) });
                let mut said: Vec<_> =
                    said.filter(|said| said.signature.is_some() || !is_blank(said.content)).collect();
                while said.pop_if(|last| matches!(last.content, Content::Reasoning(_))).is_some() {}
                if said.iter().any(|said| !is_blank(said.content) && !matches!(said.content, Content::Reasoning(_))) {
                    turns.extend(user_is_next(&turns).then(filler));
                    turns.push(WireMessage::Model { results: results(&said, outcomes, with_images), said, own });
                }
                continue;
            }
        };
        match turns.last_mut() {
            Some(WireMessage::User(last)) => {
                last.text = format!("{}\n\n{}", last.text, input.text).into();
                last.images.extend(input.images);
            }
            _ => turns.push(WireMessage::User(input)),
        }
    }
    turns.extend(user_is_next(&turns).then(filler));
    turns
}

pub fn is_blank(content: &Content) -> bool {
    matches!(content, Content::Text(text) | Content::Reasoning(text) if text.trim().is_empty())
}

fn results<'a>(said: &[Said<'a>], outcomes: &'a [Cow<'a, Outcome>], with_images: bool) -> Vec<Answered<'a>> {
    let calls = said
        .iter()
        .filter_map(|said| if let Content::Call(call) = said.content { Some((call, said.signature)) } else { None });
    let answered = |((call, signature), outcome): (_, &'a Cow<'a, Outcome>)| {
        let result =
            input(outcome.report.for_model.output.as_str().into(), &outcome.report.for_model.images, with_images);
        Answered { call, signature, result, failed: outcome.report.status != Status::Ok }
    };
    calls.zip(outcomes).map(answered).collect()
}

fn input<'a>(text: Cow<'a, str>, all: &'a [Image], with_images: bool) -> Input<'a> {
    let images: Vec<_> = all.iter().filter(|image| with_images && image.is_sound()).collect();
    let text = match text {
        text if images.len() < all.len() => {
            format!("{text}\n[An image is left out: this model cannot take it.]").into()
        }
        text if text.trim().is_empty() => "[Empty.]".into(),
        text => text,
    };
    Input { text, images }
}

/// The text of an answer, or its reasoning, as one string.
pub fn joined(said: &[Said<'_>], reasoning: bool) -> String {
    let texts = said.iter().filter_map(|said| match (said.content, reasoning) {
        (Content::Text(text), false) | (Content::Reasoning(text), true) => Some(text.as_str()),
        _ => None,
    });
    texts.collect()
}

/// For protocols whose results are text only: their images follow as the user's.
pub fn images_of<'a>(results: &[Answered<'a>]) -> Option<Input<'a>> {
    let images: Vec<_> = results.iter().flat_map(|answered| answered.result.images.clone()).collect();
    (!images.is_empty()).then(|| Input { text: "[The images from those results.]".into(), images })
}
