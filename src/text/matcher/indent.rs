//! Carries new lines over from the model's style of indentation to the file's.

use crate::text::head;

const TAB: usize = 4;

/// This pairs the indentation of a line as the model quoted it with that line's indentation in the
/// file.
pub struct IndentPair<'a> {
    pub model: &'a str,
    pub file: &'a str,
}

pub fn indent(line: &str) -> &str {
    head(
        line,
        line.len() - line.trim_start_matches([' ', '\t']).len(),
    )
}

/// Indents one of the model's lines as the `known` pairs suggest.
pub fn reindent(line: &str, known: &[IndentPair<'_>]) -> String {
    let (given, rest) = line.split_at(indent(line).len());
    let file_has_tabs = known.iter().any(|pair| pair.file.contains('\t'));
    let quote_has_tabs = known.iter().any(|pair| pair.model.contains('\t'));
    // The quote was in the wrong style, and the new text is in the file's own.
    let already_right = file_has_tabs != quote_has_tabs
        && given.contains('\t') == file_has_tabs
        && !given.is_empty();
    if already_right || rest.trim().is_empty() {
        return line.into();
    }
    let Some(nearest) = known
        .iter()
        .min_by_key(|pair| columns(pair.model).abs_diff(columns(given)))
    else {
        return line.into();
    };
    let mut offset = columns(given) - columns(nearest.model);
    if offset == 0 {
        return format!("{}{rest}", nearest.file);
    }
    // A second depth shows how many columns of the file go to one column of the model.
    if let Some(other) = known
        .iter()
        .find(|pair| columns(pair.model) != columns(nearest.model))
    {
        let file_step = columns(other.file) - columns(nearest.file);
        let model_step = columns(other.model) - columns(nearest.model);
        offset = offset * file_step / model_step;
    }
    let width = (columns(nearest.file) + offset).max(0) as usize;
    if file_has_tabs || (given.contains('\t') && known.iter().all(|pair| pair.file.is_empty())) {
        "\t".repeat(width / TAB) + &" ".repeat(width % TAB) + rest
    } else {
        " ".repeat(width) + rest
    }
}

pub fn columns(indent: &str) -> isize {
    indent
        .chars()
        .map(|blank| if blank == '\t' { TAB as isize } else { 1 })
        .sum()
}
