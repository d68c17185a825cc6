//! Puts blocks back together into the text that they were cut from, so that it can be copied.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::block::{Block, Code, Kind};
use super::pages::Pages;

/// Finds the blocks around `index` that were parted only for their size.
pub fn parts_around(blocks: &Pages<Block>, index: usize) -> Range<usize> {
    run_around(blocks, index, |block| block.continues)
}

/// Finds the run of blocks around `index` in which all but the first are `joined`.
fn run_around(
    blocks: &Pages<Block>,
    index: usize,
    joined: impl Fn(&Block) -> bool,
) -> Range<usize> {
    if index >= blocks.len() {
        return 0..0;
    }
    let is_first = |&index: &usize| !joined(&blocks[index]);
    let start = (0..=index).rfind(is_first).unwrap_or(0);
    let end = (index + 1..blocks.len())
        .find(is_first)
        .unwrap_or(blocks.len());
    start..end
}

/// Returns the code of a code block, the whole answer that a paragraph is in, or a call's result.
pub fn of_block(blocks: &Pages<Block>, index: usize) -> Option<String> {
    // The file may have given way to newer ones, and then the part that the block has is all there
    // is.
    if let Some(path) = blocks.get(index)?.saved_output()
        && let Ok(whole) = std::fs::read_to_string(path)
    {
        return Some(whole);
    }
    Some(match &blocks.get(index)?.kind {
        Kind::Answer {
            code: Some(Code { fence, .. }),
            ..
        } => {
            let parts = blocks.range(parts_around(blocks, index));
            let code: String = parts
                .map(|block| fence.code(&block.text, block.continues))
                .collect();
            code.trim_end_matches('\n').into()
        }
        Kind::Answer { .. } => whole_answer(blocks, index),
        _ => blocks
            .range(parts_around(blocks, index))
            .map(Block::detail)
            .collect(),
    })
}

pub fn newest_code(blocks: &Pages<Block>) -> Option<String> {
    let begins_answer =
        |&index: &usize| matches!(blocks[index].kind, Kind::Answer { first: true, .. });
    let mut starts = (0..blocks.len()).rev().filter(begins_answer);
    starts.find_map(|index| last_code_block(&whole_answer(blocks, index)))
}

pub fn last_code_block(markdown: &str) -> Option<String> {
    let (mut code, mut is_inside) = (None, false);
    for event in Parser::new(markdown) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => (code, is_inside) = (Some(String::new()), true),
            Event::End(TagEnd::CodeBlock) => is_inside = false,
            Event::Text(text) if is_inside => code.get_or_insert_default().push_str(&text),
            _ => {}
        }
    }
    Some(code?.trim_end_matches('\n').into())
}

pub fn newest_answer(blocks: &Pages<Block>) -> Option<String> {
    let index =
        (0..blocks.len()).rfind(|&index| matches!(blocks[index].kind, Kind::Answer { .. }))?;
    Some(whole_answer(blocks, index))
}

fn whole_answer(blocks: &Pages<Block>, index: usize) -> String {
    let run = run_around(blocks, index, |block| {
        matches!(block.kind, Kind::Answer { first: false, .. })
    });
    blocks.range(run).map(|block| block.text.as_str()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_last_code_block_is_found_in_a_list_too() {
        let answer = "```\nfirst\n```\n1. Run:\n   ```sh\n   a\n     b\n   ```\nDone.";
        assert_eq!(super::last_code_block(answer).as_deref(), Some("a\n  b"));
        assert_eq!(super::last_code_block("only `inline`"), None);
    }
}
