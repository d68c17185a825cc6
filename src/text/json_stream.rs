//! Reads a JSON object while it arrives, so that long strings can be shown as they grow.
//!
//! What comes out is for previews only. A call runs from a strict parse of its whole text.

/// This is deeper than any tool's arguments, and as deep as the strict parser goes.
const MAX_DEPTH: usize = 128;

/// A segment is one step on the way from the top of the object to a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PathSegment {
    Key(String),
    Index(usize),
}

/// A token is as much of a value as can be reported so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// This is more of a string, decoded.
    Text(&'a str),
    /// The string's closing quote has come, so only now is its value known.
    TextEnd,
    /// A word is a number, `true`, `false` or `null`.
    Word(&'a str),
}

/// The state says what the parser expects next, or is in the middle of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    #[default]
    Value,
    Key,
    Colon,
    AfterValue,
    Word,
    Text {
        role: Role,
        escape: Escape,
    },
    Broken,
}

/// This says whether a string is an object's key or a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Key,
    Value,
}

/// This says how much of an escape sequence has been read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Escape {
    None,
    Backslash,
    Hex { digits: u8, unit: u16 },
}

/// This parser takes JSON a delta at a time, cut at any character.
#[derive(Debug, Default)]
pub struct JsonStream {
    state: State,
    path: Vec<PathSegment>,
    /// The buffer holds the key or word being read, or string text that is not yet handed out.
    buffer: String,
    high_surrogate: Option<u16>,
}

impl JsonStream {
    /// Hands `sink` each token in `delta`, with the path of the value that it belongs to.
    pub fn push(&mut self, delta: &str, mut sink: impl FnMut(&[PathSegment], Token<'_>)) {
        for character in delta.chars() {
            self.state = self.next(character, &mut sink);
        }
        if matches!(
            self.state,
            State::Text {
                role: Role::Value,
                ..
            }
        ) {
            self.flush_text(&mut sink);
        }
    }

    /// Returns whether the text so far is a sound start of a value whose end is missing.
    pub fn is_cut_short(&self) -> bool {
        self.state != State::Broken && !self.path.is_empty()
    }

    fn next(&mut self, character: char, sink: &mut impl FnMut(&[PathSegment], Token<'_>)) -> State {
        let in_array = matches!(self.path.last(), Some(PathSegment::Index(_)));
        match (self.state, character) {
            (State::Broken, _) => State::Broken,
            (State::Text { role, escape }, _) => self.in_text(role, escape, character, sink),
            (State::Value | State::Word, 'a'..='z' | '0'..='9' | 'E' | '+' | '-' | '.') => {
                self.buffer.push(character);
                State::Word
            }
            (State::Word, _) => {
                sink(&self.path, Token::Word(&self.buffer));
                self.buffer.clear();
                self.state = State::AfterValue;
                self.next(character, sink)
            }
            (state, ' ' | '\t' | '\r' | '\n') => state,
            (State::Value, '{') => self.open(PathSegment::Key(String::new()), State::Key),
            (State::Value, '[') => self.open(PathSegment::Index(0), State::Value),
            (State::Key, '"') => State::Text {
                role: Role::Key,
                escape: Escape::None,
            },
            (State::Value, '"') => State::Text {
                role: Role::Value,
                escape: Escape::None,
            },
            (State::Colon, ':') => State::Value,
            (State::AfterValue, ',') => match self.path.last_mut() {
                Some(PathSegment::Index(index)) => {
                    *index += 1;
                    State::Value
                }
                Some(PathSegment::Key(_)) => State::Key,
                None => State::Broken,
            },
            (State::Value | State::AfterValue, ']') if in_array => self.close(),
            (State::Key | State::AfterValue, '}') if !in_array => self.close(),
            _ => State::Broken,
        }
    }

    fn open(&mut self, step: PathSegment, then: State) -> State {
        self.path.push(step);
        if self.path.len() > MAX_DEPTH {
            State::Broken
        } else {
            then
        }
    }

    fn close(&mut self) -> State {
        match self.path.pop() {
            Some(_) => State::AfterValue,
            None => State::Broken,
        }
    }

    fn in_text(
        &mut self,
        role: Role,
        escape: Escape,
        character: char,
        sink: &mut impl FnMut(&[PathSegment], Token<'_>),
    ) -> State {
        let pending = |escape| State::Text { role, escape };
        let decoded = match (escape, character) {
            (Escape::None, '"') => return self.end_text(role, sink),
            (Escape::None, '\\') => return pending(Escape::Backslash),
            (Escape::None, _) | (Escape::Backslash, '"' | '\\' | '/') => character,
            (Escape::Backslash, 'n') => '\n',
            (Escape::Backslash, 't') => '\t',
            (Escape::Backslash, 'r') => '\r',
            (Escape::Backslash, 'b') => '\u{8}',
            (Escape::Backslash, 'f') => '\u{c}',
            (Escape::Backslash, 'u') => return pending(Escape::Hex { digits: 0, unit: 0 }),
            (Escape::Backslash, _) => return State::Broken,
            (Escape::Hex { digits, unit }, _) => {
                let Some(digit) = character.to_digit(16) else {
                    return State::Broken;
                };
                let unit = unit << 4 | digit as u16;
                if digits < 3 {
                    return pending(Escape::Hex {
                        digits: digits + 1,
                        unit,
                    });
                }
                if self.high_surrogate.is_none() && (0xD800..0xDC00).contains(&unit) {
                    self.high_surrogate = Some(unit);
                    return pending(Escape::None);
                }
                match char::decode_utf16(self.high_surrogate.take().into_iter().chain([unit]))
                    .next()
                {
                    Some(Ok(decoded)) => decoded,
                    _ => return State::Broken,
                }
            }
        };
        self.buffer.push(decoded);
        if self.high_surrogate.is_some() {
            State::Broken
        } else {
            pending(Escape::None)
        }
    }

    fn end_text(&mut self, role: Role, sink: &mut impl FnMut(&[PathSegment], Token<'_>)) -> State {
        if role == Role::Key {
            self.path.pop();
            self.path
                .push(PathSegment::Key(std::mem::take(&mut self.buffer)));
            return State::Colon;
        }
        self.flush_text(sink);
        sink(&self.path, Token::TextEnd);
        State::AfterValue
    }

    fn flush_text(&mut self, sink: &mut impl FnMut(&[PathSegment], Token<'_>)) {
        if !self.buffer.is_empty() {
            sink(&self.path, Token::Text(&self.buffer));
            self.buffer.clear();
        }
    }
}

/// Returns the name of the top-level field that `path` points at.
pub fn field(path: &[PathSegment]) -> Option<&str> {
    match path {
        [PathSegment::Key(key)] => Some(key),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn content(deltas: &[&str]) -> (String, JsonStream) {
        let mut stream = JsonStream::default();
        let mut text = String::new();
        for delta in deltas {
            stream.push(delta, |path, token| {
                if let (Some("content"), Token::Text(more)) = (field(path), token) {
                    text.push_str(more);
                }
            });
        }
        (text, stream)
    }

    #[test]
    fn every_split_decodes_alike_and_every_cut_is_known() {
        let json = r#"{"n":[-1.5E3,{"content":"no"},[]],"content":"a\n\"\ud83d\ude00\u00e9\\n日","ok":true}"#;
        for (at, _) in json.char_indices().skip(1) {
            let (first, second) = json.split_at(at);
            let (text, stream) = content(&[first, "", second]);
            assert_eq!(
                (text.as_str(), stream.is_cut_short()),
                ("a\n\"😀é\\n日", false)
            );
            assert!(content(&[first]).1.is_cut_short(), "{first}");
        }
    }

    #[test]
    fn broken_text_is_not_mistaken_for_a_cut() {
        for json in [
            r#"{"a":"b" oops"#,
            r#"{"a":"\x"#,
            r#"{"a":"\ud83dx"#,
            "{'a'",
            &"[".repeat(200),
        ] {
            assert!(!content(&[json]).1.is_cut_short(), "{json}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn agrees_with_the_strict_parser(text in any::<String>()) {
            let json = serde_json::json!({ "content": text }).to_string();
            prop_assert_eq!(content(&json.split_inclusive(|_| true).collect::<Vec<_>>()).0, text);
        }
    }
}
