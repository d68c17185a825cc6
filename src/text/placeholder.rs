//! Spots a comment that stands in for code which a change drops.

use std::collections::HashSet;

use super::diff::{Diff, Kind};
use super::head;

/// These open a comment anywhere in a line.
const OPENERS: [&str; 10] = [
    "//", "# ", "#.", "/*", "<!--", "-- ", "(*", "{-", "{#", "\"\"\"",
];
/// These open a comment only at the start of a line.
const LINE_OPENERS: [&str; 8] = ["#", "--", ";", "%", "* ", "' ", "! ", "::"];

/// These can be nothing but the start of a comment, wherever they stand alone.
const COMMENT_MARKS: [&str; 9] = ["#", "//", "/*", "{/*", "<!--", "--", "(*", "{-", "{#"];
/// After a `#`, these make a line of C.
const DIRECTIVES: [&str; 6] = ["include", "define", "if", "el", "endif", "pragma"];

/// A word that ends in `*` stands for all that start so.
const POINTS_ELSEWHERE: &str = "rest remaining remainder other others existing previous* prior original earlier everything more \
    further above below old lots many übrig* restlich* reste resto autres demás остальн* 其余 其他 其它 残り 以下 나머지";
const NAMES_CODE: &str = "code file function* method* class classes line lines implementation* content* logic test tests import* \
    definition* handler* route* config* section* setting* body stuff component* style* markup propert* field* case* rule* module \
    script document values entries items commands datei fichier archivo código arquivo код* файл* 代码 コード 코드";
const SAYS_KEPT: &str = "unchanged unmodified untouched unaltered omitted elided snip snipped truncated skipped brevity intact \
    identical as_before as_is as_it_is as_it_was as_they_were as_above the_same same_as no_changes no_further_changes not_shown \
    not_changed here and_so_on continues preserved keep kept left_alone unverändert inchangé* sin_cambios inalterad* invariat* \
    ongewijzigd без_изменений 不变 省略 変更なし 동일 생략";
const SAYS_GONE: &str = "removed moved deleted dropped replaced obsolete deprecated lives";
/// A stand-in may be padded with these words, beside those above.
const FILLER: &str = "the a of and all this these your is are as it be go goes stay* remain* left for in to no not same so on \
    before insert add put with was were they change* der des die du le del el la";

/// Finds the first such comment, if the change also removes enough for it to be standing in for
/// something.
pub fn find(diff: &Diff) -> Option<&str> {
    let removed = diff.counts().removed;
    if removed < 10 && (removed < 4 || removed * 3 < diff.old.count()) {
        return None;
    }
    let added = || {
        let rows = diff.rows.iter().filter(|row| row.kind == Kind::Added);
        rows.map(|row| (row.new, diff.new.line(row.new as usize).trim()))
    };
    // Where most of a file goes and hardly any code comes, the comment's words do not matter. One
    // that opens the file is its title.
    let new_code = added()
        .filter(|(_, line)| !line.is_empty() && !has_comment(line))
        .count();
    let drops_most = removed >= 10 && removed * 2 > diff.old.count() && new_code * 5 <= removed;
    let title_lines = diff
        .new
        .text()
        .lines()
        .take_while(|line| has_comment(line.trim()))
        .count();
    let is_past_title = |number: u32| number as usize >= title_lines || new_code == 0;
    let is_suspect = |(number, line): &(u32, &str)| {
        (drops_most && has_comment(line) && is_past_title(*number)) || stands_in(head(line, 300))
    };
    let mut suspects = added().filter(is_suspect).map(|(_, line)| line).peekable();
    suspects.peek()?;
    let old: HashSet<&str> = diff.old.text().lines().map(str::trim).collect();
    suspects.find(|line| !old.contains(line))
}

fn has_comment(line: &str) -> bool {
    let is_directive = |rest: &str| {
        rest.starts_with(['!', '[']) || DIRECTIVES.iter().any(|word| rest.starts_with(word))
    };
    let opens = |opener: &&str| line.starts_with(opener) || line.contains(&format!(" {opener} "));
    match line.strip_prefix('#') {
        Some(rest) => !is_directive(rest),
        None => COMMENT_MARKS.iter().any(opens) || line.starts_with([';', '%']),
    }
}

/// Returns the part of a line that is not code: a comment, or the whole of a line of bare words.
fn remark(line: &str) -> Option<&str> {
    let bare = line.trim_matches(['[', ']', '(', ')', '<', '>', '*', '_']);
    let is_prose = bare
        .chars()
        .all(|c| c.is_alphanumeric() || " .…,'-".contains(c))
        && (bare.contains(' ') || bare != line || bare.contains(['.', '…']));
    if (is_prose && !line.ends_with(','))
        || LINE_OPENERS.iter().any(|opener| line.starts_with(opener))
    {
        return Some(line);
    }
    let start = OPENERS
        .iter()
        .filter_map(|opener| line.find(opener))
        .min()?;
    line.get(start..)
}

/// Returns whether `words`, each of which has `_` on both sides, include an entry of `list`.
fn mentions(words: &str, list: &str) -> bool {
    list.split_whitespace().any(|entry| {
        // East Asian scripts have no spaces between words.
        if entry.chars().all(|c| c > '\u{2fff}') {
            return words.contains(entry);
        }
        match entry.strip_suffix('*') {
            Some(stem) => words.contains(&format!("_{stem}")),
            None => words.contains(&format!("_{entry}_")),
        }
    })
}

/// A word that is no number and is in none of a stand-in's lists gives the comment a subject of its
/// own.
fn is_subject_word(word: &str) -> bool {
    let alone = format!("_{word}_");
    !word.starts_with(|c: char| c.is_ascii_digit())
        && ![POINTS_ELSEWHERE, NAMES_CODE, SAYS_KEPT, FILLER]
            .iter()
            .any(|list| mentions(&alone, list))
}

/// A stand-in points at other code or says that it is kept, and says little else. An honest comment
/// has a subject.
fn stands_in(line: &str) -> bool {
    let Some(remark) = remark(line).map(|remark| remark.to_lowercase().replace('…', "..."))
    else {
        return false;
    };
    let words: Vec<&str> = remark
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty() && *word != "rem")
        .collect();
    let joined = format!("_{}_", words.join("_"));
    let points = mentions(&joined, POINTS_ELSEWHERE);
    let names = mentions(&joined, NAMES_CODE);
    let kept = mentions(&joined, SAYS_KEPT);
    let gone = mentions(&joined, SAYS_GONE);
    let opens_with_dots = remark
        .trim_start_matches(|c: char| !c.is_alphanumeric() && c != '.')
        .starts_with("...");
    if opens_with_dots {
        // One word right after the dots is code, such as `...args`.
        let is_spread = words.len() == 1 && !remark.contains(' ');
        return points || kept || !(gone || is_spread);
    }
    if !kept && (gone || !points) {
        return false;
    }
    let signs = [points, names, kept, remark.contains("...")]
        .into_iter()
        .filter(|&sign| sign)
        .count();
    match words.iter().filter(|word| is_subject_word(word)).count() {
        0 => kept || signs > 1,
        1..=2 => kept && signs > 1,
        3..=5 => kept && signs > 2,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::text::lines::Lines;

    fn flagged(kept_lines: usize, comment: &str) -> bool {
        let code = |lines| {
            (0..lines)
                .map(|n| format!("step({n});\n"))
                .collect::<String>()
        };
        find(&Diff::new(
            Arc::new(Lines::new(code(100))),
            Arc::new(Lines::new(code(kept_lines) + comment)),
        ))
        .is_some()
    }

    #[test]
    fn a_stand_in_is_flagged_in_any_wording_but_only_with_a_large_deletion() {
        for comment in [
            "// ...other functions as before...",
            "# ... rest of the file unchanged ...",
            "<!-- remaining sections stay the same -->",
            "-- (existing code)",
            "/* snip */",
            "fn big() { /* ... */ }",
            "{/* keep the original markup as is */}",
            "; everything below is identical",
            "% 200 lines omitted for brevity",
            "[rest of document]",
            "\"\"\"Other methods unchanged.\"\"\"",
            "REM previous commands go here",
            "…",
            "// ... helpers and friends",
            "# Rest unverändert",
            "// 其余代码保持不变",
            "/*\n  rest of file unchanged\n*/",
            "foo();// rest unchanged",
            "// The rest of the file is left as it is",
            "The rest of the document is unchanged.",
            "// Keep all the existing methods",
            "// [previous code]",
            "// ...more tests",
            "// No further changes below this line",
            "// Insert the rest of the original file here",
            "# ... (old logging removed, rest of code) ...",
            "# parsing and validation functions unchanged",
        ] {
            assert!(flagged(5, comment) && !flagged(98, comment), "{comment}");
        }
    }

    #[test]
    fn honest_comments_and_code_are_left_alone() {
        for comment in [
            "// previous value is cached",
            "# Returns the input unchanged when it is empty",
            "// The other functions moved to util.rs",
            "# Restart the server after a failure",
            "// Wait for the lock...",
            "...rest,",
            "def f(x: tuple[int, ...]): pass",
            "let rest = unchanged(code);",
            "#include <rest.h>",
            "\"truncated\": true,",
            "*out = truncate(x);",
            "<Snippet code={code} />",
            "# Truncate the file",
            "// Allocate the same buffer",
            "# Read /etc/hosts and all its entries",
            "# Remaining fields are optional",
            "// Keep the lock until the write ends",
        ] {
            assert!(!flagged(60, comment), "{comment}");
        }
    }

    #[test]
    fn when_most_of_a_file_goes_any_comment_in_its_place_is_flagged() {
        for (added, is_flagged) in [
            ("# etc.", true),
            ("#usw", true),
            ("// you get the idea\nlast();", true),
            ("first(); /* and friends */", true),
            ("#include <rest.h>", false),
            ("let rest = unchanged(code);", false),
            (
                &("// A shorter way.\n".to_owned() + &"other();\n".repeat(30)),
                false,
            ),
        ] {
            assert_eq!(flagged(5, added), is_flagged, "{added}");
        }
    }
}
