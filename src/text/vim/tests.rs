use proptest::prelude::*;

use super::*;

/// A `|` marks the cursor, before and after. `␛` is Esc, and `®` is Ctrl+R.
fn after(start: &str, keys: &str) -> String {
    let (before, rest) = start.split_once('|').unwrap_or(("", start));
    let mut buffer = Buffer {
        text: format!("{before}{rest}"),
        cursor: cells::Cells::of(before).len(),
    };
    let mut vim = Vim {
        mode: VimMode::Normal,
        ..Vim::default()
    };
    for key in keys.replace('␛', "\x1b").replace('®', "\x12").chars() {
        vim.type_raw(key, &mut buffer);
    }
    buffer.insert_repeated("|", 1);
    buffer.text
}

/// The rows were run through Vim 9, with `shiftwidth=4 expandtab nojoinspaces`.
#[test]
fn commands_do_what_they_do_in_vim() {
    let mut faults = Vec::new();
    for row in include_str!("../../../tests/fixtures/vim.tsv").lines() {
        let row = row.replace('⏎', "\n");
        let [start, keys, expected] = Vec::from_iter(row.split('\t'))[..] else {
            panic!("{row:?} is not three fields");
        };
        let result = after(start, &format!("{keys}␛"));
        if result != expected {
            faults.push(format!("{keys} on {start:?}: {result:?}, not {expected:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_grapheme_is_one_character() {
    assert_eq!(after("|e\u{301}👩‍👩‍👧x", "lx"), "e\u{301}|x");
    assert_eq!(after("|e\u{301}👩‍👩‍👧x", "2r-"), "-|-x");
}

#[test]
fn a_count_cannot_fill_the_memory() {
    assert!(after("|abc", "yy99999999pggyG9999p").len() < 1_100_000);
}

#[test]
fn thousands_of_lines_are_joined_at_once() {
    let joined = after("|ab", "yy9998pgg9999J");
    assert_eq!(joined, ["ab"; 9998].join(" ") + "| ab");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    #[test]
    fn undo_takes_back_any_keys(text in "[a ß(){}\"\n\u{301}]{0,12}", keys in r#"[hjklwbeWG$0^%{}dcyxXDCsS~JrpPvVoiaIAO<>gUft;.2("␛®]{0,14}"#) {
        prop_assert_eq!(after(&text, &format!("{keys}␛␛99u")).replace('|', ""), "");
    }
}
