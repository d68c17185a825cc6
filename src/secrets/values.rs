//! Tells a value that a generator has made from a word, and from a placeholder.

const MIN_RANDOM_BYTES: usize = 12;

/// Whether a generator has made this text, and not a person. Words keep to one kind of character for
/// longer.
pub fn looks_random(text: &str) -> bool {
    let kind = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let is_break = |pair: &&[u8]| {
        let starts_word = pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase();
        pair.iter().all(u8::is_ascii_alphanumeric)
            && kind(&pair[0]) != kind(&pair[1])
            && !starts_word
    };
    let breaks = text.as_bytes().windows(2).filter(is_break).count();
    let is_long_and_mixed = |run: &str| {
        run.len() >= 24
            && run.bytes().filter(u8::is_ascii_digit).count() >= 2
            && run.bytes().any(|byte| byte.is_ascii_alphabetic())
    };
    let mut runs = text.split(|character: char| !character.is_ascii_alphanumeric());
    text.len() >= MIN_RANDOM_BYTES
        && different_bytes(text.as_bytes()) >= 8
        && (breaks * 9 >= text.len() * 2 || runs.any(is_long_and_mixed))
}

/// Whether this could be a word or a name in ordinary text.
pub fn is_word(text: &str) -> bool {
    let is_in_word = |character: char| character.is_alphabetic() || "_-.".contains(character);
    text.chars().all(is_in_word) && !looks_random(text)
}

/// Whether this is what people make up for a password: letters and digits in one piece.
pub fn looks_like_password(text: &str) -> bool {
    text.len() >= 8
        && text.contains(|character: char| character.is_ascii_digit())
        && text.contains(char::is_alphabetic)
        && !text.contains(char::is_whitespace)
}

/// Whether this stands for a value that is filled in elsewhere.
pub fn is_placeholder(text: &str) -> bool {
    let is_variable = |name: &str| {
        let is_in_name =
            |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_';
        is_word(name) || name.bytes().all(is_in_name)
    };
    let brackets = [
        ("${", '}'),
        ("$(", ')'),
        ("{{", '}'),
        ("#{", '}'),
        ("%(", ')'),
        ("[secret", ']'),
        ("<password", '>'),
    ];
    let has = |(open, close): (&str, char)| {
        text.split_once(open)
            .is_some_and(|(_, rest)| rest.contains(close))
    };
    brackets.into_iter().any(has)
        || text.strip_prefix('$').is_some_and(is_variable)
        || (text.starts_with(['<', '{']) && text.ends_with(['>', '}']) && !text.contains('"'))
        || different_bytes(text.as_bytes()) < 3
}

pub fn different_bytes(bytes: &[u8]) -> usize {
    let mut is_there = [false; 256];
    let is_new = |byte: &&u8| !std::mem::replace(&mut is_there[usize::from(**byte)], true);
    bytes.iter().filter(is_new).count()
}

/// Whether a word goes on before this byte. The `n` of an escaped line end is no part of one.
pub fn follows_word(text: &str, at: usize) -> bool {
    match text.as_bytes()[..at] {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] => false,
        [.., last] => last.is_ascii_alphanumeric(),
        [] => false,
    }
}
