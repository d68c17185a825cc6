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

/// Whether a character looks like a plain space, or like nothing at all.
pub fn is_invisible(character: char) -> bool {
    let has_no_width = matches!(
        character,
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}'
    );
    let is_odd = character.is_whitespace() || character.is_control();
    has_no_width || (is_odd && !matches!(character, ' ' | '\t' | '\n' | '\r'))
}

/// Gives the end of an error about `text`, which names its first invisible character. It is empty if
/// there is none.
pub fn invisible_hint(text: &str) -> String {
    let Some((place, character)) = text
        .chars()
        .enumerate()
        .find(|&(_, character)| is_invisible(character))
    else {
        return String::new();
    };
    format!(
        " (character {} is the invisible U+{:04X}; delete it, or type a space in its place)",
        place + 1,
        u32::from(character)
    )
}
