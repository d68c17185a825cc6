//! The demo's stand-in for a server: written answers, played as Chat Completions bytes through the real decoder.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::Request;
use crate::conversation::Step;

const PIECE_CHARACTERS: usize = 6;

#[derive(Debug, Deserialize)]
pub struct Script {
    pub milliseconds_per_piece: u64,
    answers: Vec<Answer>,
}

#[derive(Debug, Deserialize)]
struct Answer {
    #[serde(default)]
    text: String,
    tool: Option<String>,
    #[serde(default)]
    arguments: Vec<(String, String)>,
}

pub(super) struct Playback {
    events: VecDeque<Bytes>,
    pause: Duration,
    due: Instant,
}

impl Script {
    /// Each request gets the next answer, and the last one from then on.
    pub(super) fn answer(&self, request: &Request<'_>) -> Playback {
        let given = request.window.steps.iter().filter(|step| matches!(step, Step::Model(..))).count();
        let deltas = self.answers.get(given).or(self.answers.last()).map(Answer::deltas).unwrap_or_default();
        let chunks = deltas.into_iter().map(|delta| json!({ "choices": [{ "delta": delta }] }).to_string());
        let events = chunks.chain(["[DONE]".into()]).map(|data| Bytes::from(format!("data: {data}\n\n")));
        Playback {
            events: events.collect(),
            pause: Duration::from_millis(self.milliseconds_per_piece),
            due: Instant::now(),
        }
    }
}

impl Answer {
    fn deltas(&self) -> Vec<Value> {
        let function = |function: Value| json!({ "tool_calls": [{ "index": 0, "function": function }] });
        let mut deltas: Vec<_> = pieces(&self.text).map(|piece| json!({ "content": piece })).collect();
        if let Some(tool) = &self.tool {
            let arguments: Value = self.arguments.iter().cloned().collect();
            deltas.push(function(json!({ "name": tool })));
            deltas.extend(pieces(&arguments.to_string()).map(|piece| function(json!({ "arguments": piece }))));
        }
        deltas
    }
}

fn pieces(text: &str) -> impl Iterator<Item = String> {
    let mut characters = text.chars().peekable();
    std::iter::from_fn(move || {
        characters.peek().is_some().then(|| characters.by_ref().take(PIECE_CHARACTERS).collect())
    })
}

impl Playback {
    pub async fn next(&mut self) -> Option<Bytes> {
        sleep_until(self.due).await;
        self.due += self.pause;
        self.events.pop_front()
    }
}
