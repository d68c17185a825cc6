//! Cuts Markdown into chunks that lay out on their own. Text that arrives can change only the last.

use std::ops::Range;

use crate::text::segments;

const MAX_BYTES: usize = 4000;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Fence {
    marker: String,
    pub language: String,
}

impl Fence {
    fn opened_by(line: &str) -> Option<Self> {
        let mark = line.chars().next().filter(|mark| "`~".contains(*mark))?;
        let (marker, info) = line.split_at(line.len() - line.trim_start_matches(mark).len());
        let language = info.split([' ', ',', '\n', '{']).find(|word| !word.is_empty()).unwrap_or_default().into();
        (marker.len() >= 3 && !info.contains('`')).then(|| Self { marker: marker.into(), language })
    }

    fn is_closed_by(&self, line: &str) -> bool {
        line.trim().starts_with(&self.marker) && line.trim().chars().all(|mark| self.marker.starts_with(mark))
    }

    /// The code in a chunk of this block, without the fences, whole or half arrived.
    pub fn code<'a>(&self, chunk: &'a str, continues: bool) -> &'a str {
        let code = if continues { chunk } else { chunk.split_once('\n').map_or("", |(_, code)| code) };
        let last = code.trim_end().rfind('\n').map_or(0, |at| at + 1);
        let (before, last) = code.split_at(last);
        if self.is_closed_by(last) || (!last.is_empty() && self.marker.starts_with(last)) { before } else { code }
    }
}

pub struct Chunk {
    pub bytes: Range<usize>,
    pub fence: Option<Fence>,
    /// It was parted from the one before only for its size.
    pub continues: bool,
}

/// `fence` is the code block that `text` starts inside of.
pub fn cut(text: &str, mut fence: Option<Fence>, continues: bool) -> Vec<Chunk> {
    let mut chunks = vec![Chunk { bytes: 0..0, fence: fence.clone(), continues }];
    let (mut after_blank, mut after_code) = (false, false);
    for line in text.split_inclusive('\n') {
        let (blank, opened) = (line.trim().is_empty(), Fence::opened_by(line).filter(|_| fence.is_none()));
        let starts_block = opened.is_some()
            || (!blank && fence.is_none() && (after_code || (after_blank && !line.starts_with([' ', '\t']))));
        let closes = fence.as_ref().is_some_and(|fence| line.ends_with('\n') && fence.is_closed_by(line));
        fence = fence.or(opened);
        for (index, part) in segments(line, MAX_BYTES).enumerate() {
            let Some(last) = chunks.last_mut() else { break };
            let (end, is_new) = (last.bytes.end, starts_block && index == 0);
            match last.bytes.len() {
                0 if is_new => (last.bytes.end, last.fence) = (part.len(), fence.clone()),
                length if is_new || (length + part.len() > MAX_BYTES && !closes && length > 0) => {
                    chunks.push(Chunk { bytes: end..end + part.len(), fence: fence.clone(), continues: !is_new });
                }
                _ => last.bytes.end += part.len(),
            }
        }
        (after_blank, after_code) = (blank, closes || (after_code && blank));
        fence = fence.filter(|_| !closes);
    }
    chunks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_part_at_blank_lines_and_fences_but_not_inside_either() {
        let text = "One\n\n- a\n\n  more\n````md\n```\n\nx\n````\n\nTwo";
        let chunks: Vec<_> =
            cut(text, None, false).into_iter().map(|chunk| (text.get(chunk.bytes).unwrap(), chunk.fence)).collect();
        assert_eq!(
            chunks.iter().map(|chunk| chunk.0).collect::<Vec<_>>(),
            ["One\n\n", "- a\n\n  more\n", "````md\n```\n\nx\n````\n\n", "Two"]
        );
        assert_eq!(chunks[2].1.as_ref().unwrap().code(chunks[2].0, false), "```\n\nx\n");
    }
}
