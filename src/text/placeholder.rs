//! Spots a comment that stands in for code which a change drops.

use std::collections::HashSet;

use super::diff::{Diff, Kind};
use super::head;

const COMMENT_OPENERS: [&str; 14] =
    ["//", "#", "/*", "<!--", "--", ";", "%", "(*", "{-", "\"\"\"", "'''", "{#", "rem ", "::"];
/// These open a comment only at the start of a line.
const LINE_OPENERS: [&str; 9] = ["*", "'", "\"", "!", "[", "(", "<", "...", "…"];

/// Each list is of word starts, so that inflections and several languages are covered.
const POINTS_ELSEWHERE: &str = "rest remain other exist previous prior original earlier everything all more further above \
    below same keep old lots many übrig restlich autre demás остальн 其余 其他 其它 残り 以下 나머지";
const NAMES_CODE: &str = "code file function method class line implementation content logic test import definition \
    handler route config section setting body stuff component style propert field case rule module script document \
    value entr item here there datei fichier archivo código arquivo код файл 代码 コード 코드";
const SAYS_KEPT: &str = "unchanged unmodified untouched unaltered omit elide snip truncat skipped brevity intact \
    identical as_before as_is as_it_was as_they_were as_above the_same same_as no_change not_shown not_changed \
    goes_here go_here and_so_on etc continues preserved kept left_alone unverändert inchangé sin_cambios inalterad \
    invariat ongewijzigd без_изменений 不变 省略 変更なし 동일 생략";
const SAYS_GONE: &str = "removed moved deleted dropped replaced obsolete deprecated lives";

/// The first such comment, if the change also removes enough for it to be standing in for something.
pub fn find(diff: &Diff) -> Option<&str> {
    let removed = diff.counts().removed;
    if removed < 10 && (removed < 4 || removed * 3 < diff.old.count()) {
        return None;
    }
    let added =
        diff.rows.iter().filter(|row| row.kind == Kind::Added).map(|row| diff.new.line(row.new as usize).trim());
    let mut suspects = added.filter(|line| stands_in(head(line, 300))).peekable();
    suspects.peek()?;
    let old: HashSet<&str> = diff.old.text().lines().map(str::trim).collect();
    suspects.find(|line| !old.contains(line))
}

fn stands_in(line: &str) -> bool {
    let line = line.to_lowercase();
    let opens_at = |opener: &&str| {
        line.match_indices(*opener).map(|(at, _)| at).find(|&at| at == 0 || head(&line, at).ends_with([' ', '{']))
    };
    let whole = LINE_OPENERS.iter().any(|opener| line.starts_with(opener)).then_some(0);
    let Some(start) = whole.or(COMMENT_OPENERS.iter().filter_map(opens_at).min()) else { return false };
    let comment = super::span(&line, start..);
    // "...args" spreads, and "(...)" elides a list.
    let elides = comment
        .replace('…', "...")
        .split("...")
        .skip(1)
        .any(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || "),".contains(c)));
    let words: Vec<&str> = comment.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let joined = format!("_{}", words.join("_"));
    let has = |list: &str| {
        list.split_whitespace().any(|stem| {
            joined.contains(&format!("_{stem}")) || (stem.chars().all(|c| c > '\u{2fff}') && joined.contains(stem))
        })
    };
    let (points, names, kept) = (has(POINTS_ELSEWHERE), has(NAMES_CODE), has(SAYS_KEPT));
    let starts_by_pointing =
        words.iter().take(2).any(|word| ["rest", "remaining", "remainder", "existing", "other"].contains(word));
    let opens_with_ellipsis =
        comment.trim_start_matches(|c: char| !c.is_alphanumeric() && !".…".contains(c)).starts_with(['.', '…']);
    match words.len() {
        _ if has(SAYS_GONE) && !kept => false,
        0 => elides,
        1..=3 if kept => true,
        length if length <= 5 && starts_by_pointing && names => true,
        length if kept => points || elides || (names && length <= 6),
        _ => elides && (points || opens_with_ellipsis),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::text::lines::Lines;

    fn flagged(kept_lines: usize, comment: &str) -> bool {
        let code = |lines| (0..lines).map(|n| format!("step({n});\n")).collect::<String>();
        find(&Diff::new(Arc::new(Lines::new(code(100))), Arc::new(Lines::new(code(kept_lines) + comment)))).is_some()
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
        ] {
            assert!(!flagged(5, comment), "{comment}");
        }
    }
}
