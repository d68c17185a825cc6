//! Picks out the terminal's answer about its background, which arrives as if it were keys.

use crossterm::event::{Event, KeyCode, KeyModifiers};

const START: &str = "11;rgb";

/// This learns whether the terminal's background is light.
#[derive(Default)]
pub struct Background {
    /// This is the answer so far.
    partial: Option<String>,
    pub light: Option<bool>,
}

impl Background {
    /// Returns whether the event was part of an answer.
    pub fn swallows(&mut self, event: &Event) -> bool {
        let Some(key) = event.as_key_event() else {
            return false;
        };
        let KeyCode::Char(character) = key.code else {
            return false;
        };
        match (
            self.partial.take(),
            character,
            key.modifiers - KeyModifiers::SHIFT,
        ) {
            (None, ']', KeyModifiers::ALT) => self.partial = Some(String::new()),
            (Some(answer), 'g', KeyModifiers::CONTROL)
            | (Some(answer), '\\', KeyModifiers::ALT) => self.light = is_light(&answer),
            (Some(mut answer), _, KeyModifiers::NONE) => {
                answer.push(character);
                let may_be_answer =
                    START.starts_with(&answer) || (answer.starts_with(START) && answer.len() < 40);
                if !may_be_answer {
                    return false;
                }
                self.partial = Some(answer);
            }
            _ => return false,
        }
        true
    }
}

/// Reads `11;rgb:RRRR/GGGG/BBBB`, with one to four digits for each colour.
fn is_light(answer: &str) -> Option<bool> {
    let level = |digits: &str| {
        Some(
            f64::from(u16::from_str_radix(digits, 16).ok()?)
                / (16f64.powi(digits.len() as i32) - 1.0),
        )
    };
    let levels: Vec<f64> = answer
        .split_once(':')?
        .1
        .split('/')
        .map(level)
        .collect::<Option<_>>()?;
    Some(
        levels
            .iter()
            .zip([0.3, 0.59, 0.11])
            .map(|(level, weight)| level * weight)
            .sum::<f64>()
            > 0.5,
    )
}
