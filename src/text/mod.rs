//! Does pure work on text: it streams JSON, diffs, decodes, and makes text safe to show. It does no
//! I/O.

pub mod conflicts;
pub mod diff;
pub mod editor;
pub mod encoding;
pub mod file;
pub mod findings;
pub mod json_schema;
pub mod json_stream;
pub mod line_set;
pub mod lines;
pub mod live_diff;
pub mod loose_json;
pub mod matcher;
pub mod merge;
pub mod output;
pub mod patch;
pub mod placeholder;
pub mod revision;
pub mod vim;
pub mod visible;

/// Returns the longest start of `text` that fits in `bytes`.
pub fn head(text: &str, bytes: usize) -> &str {
    text.split_at(text.floor_char_boundary(bytes)).0
}

/// Whether `text` starts with `start`, and that does not end in the middle of a word.
pub fn starts_with_words(text: &str, start: &str) -> bool {
    let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
    text.strip_prefix(start)
        .is_some_and(|rest| !(start.ends_with(is_in_word) && rest.starts_with(is_in_word)))
}

/// Whether a word matches a pattern in which each `*` stands for any text.
pub fn matches_wildcard(pattern: &str, word: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else {
        return pattern == word;
    };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(mut inner) = word
        .strip_prefix(start)
        .and_then(|word| word.strip_suffix(end))
    else {
        return false;
    };
    for part in middle.split('*') {
        let Some((_, after)) = inner.split_once(part) else {
            return false;
        };
        inner = after;
    }
    true
}

/// Returns the longest end of `text` that fits in `bytes`.
pub fn tail(text: &str, bytes: usize) -> &str {
    text.split_at(text.ceil_char_boundary(text.len().saturating_sub(bytes)))
        .1
}

/// Returns `text` between two offsets that lie on character boundaries.
pub fn span(text: &str, range: impl std::slice::SliceIndex<str, Output = str>) -> &str {
    text.get(range).unwrap_or_default()
}

/// Returns the start of `text` as one line, with an ellipsis where it was cut.
pub fn excerpt(text: &str, characters: usize) -> String {
    let mut flat = text
        .split_whitespace()
        .flat_map(|word| " ".chars().chain(word.chars()))
        .skip(1);
    let mut line: String = flat.by_ref().take(characters).collect();
    if flat.next().is_some() {
        line.push('…');
    }
    line
}

/// Keeps the start and the end of `text`, in about `bytes`.
pub fn shorten(text: &str, bytes: usize) -> std::borrow::Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let left_out = size((text.len() - bytes) as u64);
    format!(
        "{}\n[{left_out} left out.]\n{}",
        head(text, bytes * 2 / 3),
        tail(text, bytes / 3)
    )
    .into()
}

/// Writes a number of tokens briefly, such as "950", "12k" or "1M".
pub fn tokens(tokens: u64) -> String {
    match tokens {
        0..1000 => tokens.to_string(),
        1000..1_000_000 => format!("{}k", tokens / 1000),
        _ => format!("{}M", (tokens / 100_000) as f64 / 10.0),
    }
}

/// Writes a number with its noun, such as "1 line" or "2 lines".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Keeps the first `limit` items. If there are others, a last item counts them: "and 3 more".
pub fn first_and_more(
    mut items: impl ExactSizeIterator<Item = String>,
    limit: usize,
) -> Vec<String> {
    let mut listed: Vec<String> = items.by_ref().take(limit).collect();
    if items.len() > 0 {
        listed.push(format!("and {} more", items.len()));
    }
    listed
}

/// Writes a size as the manual does, in decimal units.
pub fn size(bytes: u64) -> String {
    let scaled = |unit: f64| (bytes as f64 / unit * 10.0).round() / 10.0;
    match bytes {
        0..1_000 => count(bytes as usize, "byte"),
        1_000..1_000_000 => format!("{} KB", scaled(1e3)),
        1_000_000..1_000_000_000 => format!("{} MB", scaled(1e6)),
        _ => format!("{} GB", scaled(1e9)),
    }
}

/// Words an I/O error as a person would say it, without "(os error 28)".
pub fn cause(error: &std::io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error")
        .next()
        .unwrap_or_default()
        .to_owned()
}

/// Finds the candidate that `word` was most likely meant to be.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = head(word, 100);
    candidates
        .into_iter()
        .max_by_key(|candidate| (strsim::jaro_winkler(word, candidate) * 1e6) as u32)
}

/// Finds the candidate that `word` is a slip of the hand for, or the start of, if there is one.
pub fn close_match<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let word = head(word, 100);
    let slips = if word.len() > 5 { 2 } else { 1 };
    let is_close = |candidate: &&str| {
        candidate.starts_with(word) || strsim::damerau_levenshtein(word, candidate) <= slips
    };
    nearest(word, candidates.into_iter().filter(is_close))
}

/// Whether the character belongs to a script that puts no spaces between words, such as Chinese,
/// Japanese or Thai. Korean counts too, since it joins its endings to a name.
pub fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{2e80}'..='\u{d7ff}' | '\u{ff00}'..='\u{ffef}')
}

/// Cuts `text` into ranges of at most `bytes`, after a newline where there is one.
pub fn segments(text: &str, bytes: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let fitting = head(rest, bytes.max(4));
        let length = match fitting.rfind('\n') {
            Some(newline) if fitting.len() < rest.len() => newline + 1,
            _ => fitting.len(),
        };
        start += length;
        Some(start - length..start)
    })
}

/// Makes a model's text safe for the composer, where an `@` would attach any file that it names.
pub fn without_mentions(text: &str) -> String {
    text.replace('@', "\\@")
}

/// A time as a person would say it, such as "2 min 5 s".
pub fn duration(time: std::time::Duration) -> String {
    match time.as_secs() {
        0..10 => format!("{:.1} s", time.as_secs_f32()),
        seconds @ 10..60 => format!("{seconds} s"),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}

/// The words of the innermost error, which says what really went wrong.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let mut root = error;
    while let Some(source) = root.source() {
        root = source;
    }
    match root.downcast_ref::<std::io::Error>() {
        Some(error) => cause(error),
        None => root.to_string(),
    }
}

/// The text with others in the place of some of its parts, which are in order and do not overlap.
pub fn with_replacements<New: AsRef<str>>(
    text: &str,
    replacements: impl IntoIterator<Item = (std::ops::Range<usize>, New)>,
) -> String {
    let mut result = String::new();
    let mut copied = 0;
    for (range, new) in replacements {
        result += span(text, copied..range.start);
        result += new.as_ref();
        copied = range.end;
    }
    result + span(text, copied..)
}

pub fn is_web_address(url: &url::Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// Gives the items of a JSON array, and none for any other value.
pub fn elements(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// This much of a commit's id is shown.
pub fn short_commit(id: &str) -> &str {
    head(id, 7)
}

/// The words of `list` have one space between them.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
