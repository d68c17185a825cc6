//! Keeps foreign text from acting on a terminal.

use std::borrow::Cow;

/// Gives a stand-in for a character that would move the cursor, start a sequence, reorder a line or
/// hide in it.
pub fn stand_in(character: char) -> Option<char> {
    match character {
        '\n' | '\t' => None,
        '\0'..='\x1f' => char::from_u32(0x2400 + character as u32),
        '\x7f' => Some('␡'),
        '\u{80}'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => Some('\u{fffd}'),
        '\u{200b}' | '\u{2028}' | '\u{2029}' | '\u{feff}' => Some('\u{fffd}'),
        _ => None,
    }
}

/// Makes every control character but newline and tab visible.
pub fn visible(text: &str) -> Cow<'_, str> {
    if text.chars().all(|character| stand_in(character).is_none()) {
        return text.into();
    }
    text.chars()
        .map(|character| stand_in(character).unwrap_or(character))
        .collect()
}
