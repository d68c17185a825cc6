//! Picks the terminal's answer about its background out of the keys, which is how crossterm reports it.

use crossterm::event::{Event, KeyCode, KeyModifiers};

const START: &str = "11;rgb";

#[derive(Default)]
pub struct Background {
    /// The answer so far.
    partial: Option<String>,
    pub light: Option<bool>,
}

impl Background {
    /// Whether the event was part of an answer.
    pub fn swallows(&mut self, event: &Event) -> bool {
        let Some((KeyCode::Char(character), modifiers)) =
            event.as_key_event().map(|key| (key.code, key.modifiers - KeyModifiers::SHIFT))
        else {
            return false;
        };
        match (self.partial.take(), character, modifiers) {
            (None, ']', KeyModifiers::ALT) => self.partial = Some(String::new()),
            (Some(answer), 'g', KeyModifiers::CONTROL) | (Some(answer), '\\', KeyModifiers::ALT) => {
                self.light = is_light(&answer)
            }
            (Some(mut answer), _, KeyModifiers::NONE) => {
                answer.push(character);
                self.partial = Some(answer).filter(|answer| {
                    START.starts_with(answer.as_str()) || (answer.starts_with(START) && answer.len() < 40)
                });
                return self.partial.is_some();
            }
            _ => return false,
        }
        true
    }
}

/// `11;rgb:RRRR/GGGG/BBBB`, with one to four digits each.
fn is_light(answer: &str) -> Option<bool> {
    let level =
        |digits: &str| Some(f64::from(u16::from_str_radix(digits, 16).ok()?) / (16f64.powi(digits.len() as i32) - 1.0));
    let levels: Vec<f64> = answer.split_once(':')?.1.split('/').map(level).collect::<Option<_>>()?;
    Some(levels.iter().zip([0.3, 0.59, 0.11]).map(|(level, weight)| level * weight).sum::<f64>() > 0.5)
}
