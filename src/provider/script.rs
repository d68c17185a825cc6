//! Stands in for a server in the demo. It plays written answers as Chat Completions bytes, so that
//! they go through the real decoder.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::request::Request;
use crate::conversation::Step;

const DELTA_CHARACTERS: usize = 6;

/// A script holds the demo's answers and the pace at which they are played.
#[derive(Debug, Deserialize)]
pub struct Script {
    pub milliseconds_per_piece: u64,
    answers: Vec<Answer>,
}

/// An answer is some text, and at most one tool call after it.
#[derive(Debug, Deserialize)]
struct Answer {
    #[serde(default)]
    text: String,
    tool: Option<String>,
    #[serde(default)]
    arguments: Vec<(String, String)>,
}

/// A playback hands out the events of one answer at the script's pace.
pub(super) struct Playback {
    events: VecDeque<Bytes>,
    pause: Duration,
    due: Instant,
}

impl Script {
    /// Each request gets the next answer, and the last one from then on.
    pub(super) fn answer(&self, request: &Request<'_>) -> Playback {
        let given = request
            .window
            .steps
            .iter()
            .filter(|step| matches!(step, Step::Model(..)))
            .count();
        let deltas = self
            .answers
            .get(given)
            .or(self.answers.last())
            .map(Answer::deltas)
            .unwrap_or_default();
        let chunks = deltas
            .into_iter()
            .map(|delta| json!({ "choices": [{ "delta": delta }] }).to_string());
        let events = chunks
            .chain(["[DONE]".into()])
            .map(|data| Bytes::from(format!("data: {data}\n\n")));
        Playback {
            events: events.collect(),
            pause: Duration::from_millis(self.milliseconds_per_piece),
            due: Instant::now(),
        }
    }
}

impl Answer {
    fn deltas(&self) -> Vec<Value> {
        let function =
            |function: Value| json!({ "tool_calls": [{ "index": 0, "function": function }] });
        let mut deltas: Vec<_> = split(&self.text)
            .iter()
            .map(|text| json!({ "content": text }))
            .collect();
        if let Some(tool) = &self.tool {
            let arguments: Value = self.arguments.iter().cloned().collect();
            deltas.push(function(json!({ "name": tool })));
            deltas.extend(
                split(&arguments.to_string())
                    .iter()
                    .map(|text| function(json!({ "arguments": text }))),
            );
        }
        deltas
    }
}

fn split(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    characters
        .chunks(DELTA_CHARACTERS)
        .map(String::from_iter)
        .collect()
}

impl Playback {
    pub async fn next(&mut self) -> Option<Bytes> {
        sleep_until(self.due).await;
        self.due += self.pause;
        self.events.pop_front()
    }
}
