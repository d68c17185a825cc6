//! Finds reasoning that some local servers send between tags at the start of an answer.

use crate::provider::delta::StreamDelta;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

/// This sorts the text of an answer into reasoning and the rest while it arrives.
#[derive(Default)]
pub struct ThinkTags {
    position: Position,
    /// This text is held back because it may be the start of a tag.
    held: String,
}

/// This says where the text so far ends, in relation to the tags.
#[derive(Default, PartialEq)]
enum Position {
    #[default]
    Before,
    Inside,
    After,
}

impl ThinkTags {
    pub fn push(&mut self, more: String, deltas: &mut Vec<StreamDelta>) {
        let mut text = if self.held.is_empty() {
            more
        } else {
            std::mem::take(&mut self.held) + &more
        };
        if self.position == Position::Before {
            match text.trim_start().strip_prefix(OPEN) {
                Some(rest) => {
                    self.position = Position::Inside;
                    text = rest.into();
                }
                None if text.len() < 100 && OPEN.starts_with(text.trim_start()) => {
                    self.held = text;
                    return;
                }
                None => self.position = Position::After,
            }
        }
        if self.position == Position::Inside {
            let Some((reasoning, rest)) = text.split_once(CLOSE) else {
                let partial = text
                    .rfind('<')
                    .filter(|&at| CLOSE.starts_with(text.split_at(at).1));
                self.held = text.split_off(partial.unwrap_or(text.len()));
                if !text.is_empty() {
                    deltas.push(StreamDelta::Reasoning(text));
                }
                return;
            };
            deltas.push(StreamDelta::Reasoning(reasoning.into()));
            self.position = Position::After;
            text = rest.into();
        }
        if !text.is_empty() {
            deltas.push(StreamDelta::Text(text));
        }
    }

    pub fn finish(&mut self, deltas: &mut Vec<StreamDelta>) {
        self.position = Position::After;
        self.push(String::new(), deltas);
    }
}
