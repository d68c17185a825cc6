//! Cuts Markdown into chunks that lay out on their own. Text that arrives can change only the last.

use std::ops::Range;

use crate::text::segments;

const MAX_BYTES: usize = 4000;

/// A fence is the line that opens a code block.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Fence {
    marker: String,
    pub language: String,
}

impl Fence {
    fn opened_by(line: &str) -> Option<Self> {
        let mark = line.chars().next().filter(|mark| "`~".contains(*mark))?;
        let (marker, info) = line.split_at(line.len() - line.trim_start_matches(mark).len());
        let language = info
            .split([' ', ',', '\n', '{'])
            .find(|word| !word.is_empty())
            .unwrap_or_default()
            .into();
        if marker.len() < 3 || info.contains('`') {
            return None;
        }
        Some(Self {
            marker: marker.into(),
            language,
        })
    }

    fn is_closed_by(&self, line: &str) -> bool {
        line.trim().starts_with(&self.marker)
            && line
                .trim()
                .chars()
                .all(|mark| self.marker.starts_with(mark))
    }

    /// Returns the code in a chunk of this block, without the fences, whether they are whole or
    /// half arrived.
    pub fn code<'a>(&self, chunk: &'a str, continues: bool) -> &'a str {
        let code = if continues {
            chunk
        } else {
            chunk.split_once('\n').map_or("", |(_, code)| code)
        };
        let last = code.trim_end().rfind('\n').map_or(0, |at| at + 1);
        let (before, last) = code.split_at(last);
        if self.is_closed_by(last) || (!last.is_empty() && self.marker.starts_with(last)) {
            before
        } else {
            code
        }
    }
}

/// A chunk is a paragraph, a list, a code block or the like, or a part of one that is too long.
pub struct Chunk {
    pub bytes: Range<usize>,
    pub fence: Option<Fence>,
    /// It was parted from the one before only for its size.
    pub continues: bool,
}

/// `fence` is the code block that `text` starts inside of.
pub fn cut(text: &str, mut fence: Option<Fence>, continues: bool) -> Vec<Chunk> {
    let mut chunks = vec![Chunk {
        bytes: 0..0,
        fence: fence.clone(),
        continues,
    }];
    let mut after_blank = false;
    let mut after_code = false;
    for line in text.split_inclusive('\n') {
        let blank = line.trim().is_empty();
        let mut starts_block = false;
        let mut closes = false;
        if let Some(open) = &fence {
            closes = line.ends_with('\n') && open.is_closed_by(line);
        } else {
            fence = Fence::opened_by(line);
            let is_indented = line.starts_with([' ', '\t']);
            starts_block =
                fence.is_some() || (!blank && (after_code || (after_blank && !is_indented)));
        }
        for (index, part) in segments(line, MAX_BYTES).enumerate() {
            let Some(last) = chunks.last_mut() else { break };
            let is_new = starts_block && index == 0;
            let overflows =
                !last.bytes.is_empty() && last.bytes.len() + part.len() > MAX_BYTES && !closes;
            if is_new && last.bytes.is_empty() {
                last.bytes.end = part.len();
                last.fence = fence.clone();
            } else if is_new || overflows {
                let start = last.bytes.end;
                chunks.push(Chunk {
                    bytes: start..start + part.len(),
                    fence: fence.clone(),
                    continues: !is_new,
                });
            } else {
                last.bytes.end += part.len();
            }
        }
        after_blank = blank;
        after_code = closes || (after_code && blank);
        if closes {
            fence = None;
        }
    }
    chunks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_part_at_blank_lines_and_fences_but_not_inside_either() {
        let text = "One\n\n- a\n\n  more\n````md\n```\n\nx\n````\n\nTwo";
        let chunks: Vec<_> = cut(text, None, false)
            .into_iter()
            .map(|chunk| (text.get(chunk.bytes).unwrap(), chunk.fence))
            .collect();
        assert_eq!(
            chunks.iter().map(|chunk| chunk.0).collect::<Vec<_>>(),
            [
                "One\n\n",
                "- a\n\n  more\n",
                "````md\n```\n\nx\n````\n\n",
                "Two"
            ]
        );
        assert_eq!(
            chunks[2].1.as_ref().unwrap().code(chunks[2].0, false),
            "```\n\nx\n"
        );
    }
}
