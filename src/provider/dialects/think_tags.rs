use crate::provider::Delta;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

/// Parts reasoning from an answer that starts with it between tags, as some local servers send it.
#[derive(Default)]
pub struct ThinkTags {
    place: Place,
    /// What may be the start of a tag.
    held: String,
}

#[derive(Default, PartialEq)]
enum Place {
    #[default]
    Before,
    Inside,
    After,
}

impl ThinkTags {
    pub fn push(&mut self, more: String, deltas: &mut Vec<Delta>) {
        let mut text = if self.held.is_empty() { more } else { std::mem::take(&mut self.held) + &more };
        if self.place == Place::Before {
            match text.trim_start().strip_prefix(OPEN) {
                Some(rest) => (self.place, text) = (Place::Inside, rest.into()),
                None if text.len() < 100 && OPEN.starts_with(text.trim_start()) => return self.held = text,
                None => self.place = Place::After,
            }
        }
        if self.place == Place::Inside {
            let Some((reasoning, rest)) = text.split_once(CLOSE) else {
                let partial = text.rfind('<').filter(|&at| CLOSE.starts_with(text.split_at(at).1));
                self.held = text.split_off(partial.unwrap_or(text.len()));
                return deltas.extend((!text.is_empty()).then_some(Delta::Reasoning(text)));
            };
            deltas.push(Delta::Reasoning(reasoning.into()));
            (self.place, text) = (Place::After, rest.into());
        }
        deltas.extend((!text.is_empty()).then_some(Delta::Text(text)));
    }

    pub fn finish(&mut self, deltas: &mut Vec<Delta>) {
        self.place = Place::After;
        self.push(String::new(), deltas);
    }
}
