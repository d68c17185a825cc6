//! Pure text work: streaming JSON, diffs, encodings and making text safe to show. No I/O.

pub mod diff;
pub mod encoding;
pub mod file;
pub mod json_stream;
pub mod lines;
pub mod live_diff;
pub mod matcher;
pub mod merge;
pub mod output;
pub mod placeholder;
pub mod revision;
pub mod visible;

/// The longest start of `text` that fits in `bytes`.
pub fn head(text: &str, bytes: usize) -> &str {
    text.split_at(text.floor_char_boundary(bytes)).0
}

/// The longest end of `text` that fits in `bytes`.
pub fn tail(text: &str, bytes: usize) -> &str {
    text.split_at(text.ceil_char_boundary(text.len().saturating_sub(bytes))).1
}

/// `text` between two offsets that lie on character boundaries.
pub fn span(text: &str, range: impl std::slice::SliceIndex<str, Output = str>) -> &str {
    text.get(range).unwrap_or_default()
}

/// The start of `text` as one line, with an ellipsis where it was cut.
pub fn excerpt(text: &str, characters: usize) -> String {
    let mut flat = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut line: String = flat.by_ref().take(characters).collect();
    if flat.next().is_some() {
        line.push('…');
    }
    line
}

/// The start and the end of `text`, in about `bytes`.
pub fn shorten(text: &str, bytes: usize) -> std::borrow::Cow<'_, str> {
    match text.len().checked_sub(bytes) {
        None | Some(0) => text.into(),
        Some(over) => {
            format!("{}\n[{} left out.]\n{}", head(text, bytes * 2 / 3), size(over as u64), tail(text, bytes / 3))
                .into()
        }
    }
}

/// "950", "12k", "1M".
pub fn tokens(tokens: u64) -> String {
    match tokens {
        0..1000 => tokens.to_string(),
        1000..1_000_000 => format!("{}k", tokens / 1000),
        _ => format!("{}M", (tokens / 100_000) as f64 / 10.0),
    }
}

/// "1 line", "2 lines".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A size as the manual writes it, in decimal units.
pub fn size(bytes: u64) -> String {
    let scaled = |unit: f64| (bytes as f64 / unit * 10.0).round() / 10.0;
    match bytes {
        0..1_000 => count(bytes as usize, "byte"),
        1_000..1_000_000 => format!("{} KB", scaled(1e3)),
        1_000_000..1_000_000_000 => format!("{} MB", scaled(1e6)),
        _ => format!("{} GB", scaled(1e9)),
    }
}

/// An I/O error as a person would say it: without "(os error 28)".
pub fn cause(error: &std::io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}

/// The candidate that `word` was most likely meant to be.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = head(word, 100);
    candidates.into_iter().max_by_key(|candidate| (strsim::jaro_winkler(word, candidate) * 1e6) as u32)
}

/// Cuts `text` into ranges of at most `bytes`, after a newline where there is one.
pub fn segments(text: &str, bytes: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let fitting = head(rest, bytes.max(4));
        let length = fitting.rfind('\n').filter(|_| fitting.len() < rest.len()).map_or(fitting.len(), |at| at + 1);
        start += length;
        Some(start - length..start)
    })
}
