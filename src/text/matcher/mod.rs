//! Finds where an edit belongs. It returns spans, so every byte outside them stays as it is.

mod depth;
mod exact;
mod indent;
mod loose;
mod nearest;

use std::ops::Range;

use super::lines::Lines;

const MAX_PLACES_NAMED: usize = 5;
/// A shorter new text could be in the file by chance, so it does not show that the edit is made.
const MIN_TELLING_BYTES: usize = 8;

/// A splice replaces a span of bytes with a text.
#[derive(Debug, PartialEq, Eq)]
pub struct Splice {
    pub span: Range<usize>,
    pub text: String,
}

/// A match holds the splices that make one edit.
#[derive(Debug, PartialEq, Eq)]
pub struct Match {
    /// The splices are in order, and never overlap.
    pub splices: Vec<Splice>,
    pub fit: Fit,
}

/// How an edit's old text fitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Exact,
    /// It started inside a line's indentation, and new lines were moved to the file's depth.
    Reindented,
    /// It fitted only with whitespace forgiven.
    Loose,
}

/// This tells the model why its edit cannot be made.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mismatch {
    #[error("old_text is empty; quote the text to replace")]
    Empty,
    #[error(
        "old_text fits several places (lines {0}); quote more around it. replace_all takes every \
         exact match"
    )]
    Several(String),
    #[error("old_text is not in the file{0}")]
    Absent(String),
    #[error("new_text is already at line {0}, so this edit has been made; leave it out")]
    AlreadyMade(usize),
    #[error(
        "old_text leaves out the indentation of line {0}, so the depth of the new lines is \
         unclear; give both texts from the start of the line"
    )]
    UnclearDepth(usize),
    #[error("the result would be too large (limits.file_bytes); replace less")]
    TooLarge,
}

/// What is to be replaced, and by what.
#[derive(Clone, Copy, Debug)]
pub struct Replacement<'a> {
    pub old: &'a str,
    pub new: &'a str,
    /// Every exact match is replaced, and not just the only one.
    pub everywhere: bool,
}

/// `limit` is the most bytes that the splices of an edit that is made everywhere may have.
pub fn find(text: &Lines, edit: Replacement<'_>, limit: usize) -> Result<Match, Mismatch> {
    if edit.old.is_empty() {
        return Err(Mismatch::Empty);
    }
    if let Some(found) = exact::find(text, edit, limit)? {
        return Ok(found);
    }
    if let Some(found) = loose::find(text, edit)? {
        return Ok(found);
    }
    let mut hints = String::new();
    if let Some(line) = loose::only_place(text, edit.new)
        && key(edit.new).len() >= MIN_TELLING_BYTES
    {
        hints = format!(
            ". new_text is already at line {}, so the edit may have been made",
            line + 1
        );
    }
    Err(Mismatch::Absent(hints + &nearest::describe(text, edit.old)))
}

/// Finds the one run of whole lines that fits with whitespace forgiven.
pub fn find_whole_lines(text: &Lines, edit: Replacement<'_>) -> Result<Option<Match>, Mismatch> {
    loose::find(text, edit)
}

/// Quotes the lines that are most like `old`, as the end of a sentence.
pub fn describe_nearest(text: &Lines, old: &str) -> String {
    nearest::describe(text, old)
}

fn several(lines: impl Iterator<Item = usize>) -> Mismatch {
    let mut names = Vec::new();
    for line in lines {
        if names.len() == MAX_PLACES_NAMED {
            names.push("…".to_owned());
            break;
        }
        names.push((line + 1).to_string());
    }
    Mismatch::Several(names.join(", "))
}

/// A line's key is the line without its whitespace.
pub(super) fn key(line: &str) -> String {
    line.split_whitespace().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(text: &str, old: &str, new: &str) -> Result<String, Mismatch> {
        let mut result = text.to_owned();
        for splice in find(
            &Lines::new(text.into()),
            Replacement {
                old,
                new,
                everywhere: false,
            },
            1000,
        )?
        .splices
        .iter()
        .rev()
        {
            result.replace_range(splice.span.clone(), &splice.text);
        }
        Ok(result)
    }

    #[test]
    fn a_loose_match_keeps_the_files_own_spacing() {
        for (text, old, new, expected) in [
            (
                "t=\"—\"  \nif x:  \n\tgo()\n",
                "if x:\n    go()",
                "if x:\n    stop()",
                "t=\"—\"  \nif x:  \n\tstop()\n",
            ),
            (
                "if x:\n\tgo()\n",
                "if x:\n    go()\n",
                "if x:\n    if y:\n        go()\n",
                "if x:\n\tif y:\n\t\tgo()\n",
            ),
            (
                "    a\n    b\nc\n",
                "\na\nb\n\n",
                "\na\n  x\nb\n\n",
                "    a\n      x\n    b\nc\n",
            ),
            (
                "a\n    b\n",
                "a\n  b",
                "a\n  b\n    c",
                "a\n    b\n        c\n",
            ),
            (
                "f:\n\tif a:\n\t\tb\n",
                "    if a:\n        b",
                "\tif a:\n\t\tz",
                "f:\n\tif a:\n\t\tz\n",
            ),
            (
                "    if a: \n        b\n",
                "    if a:\n        b",
                "\tif a:\n\t\tz",
                "    if a:\n        z\n",
            ),
            ("x  = 1", "x = 1", "x = 1\ny = 2", "x  = 1\ny = 2\n"),
            ("a \nb\nc\n", "a\nb\n", "", "c\n"),
        ] {
            assert_eq!(edit(text, old, new).unwrap(), expected);
        }
    }

    const NESTED: &str = "class A:\n    def f():\n        if x:\n            go()\n        end()\n";

    /// The expected lines take the place of the one that `old` starts in.
    #[test]
    fn old_text_that_starts_inside_the_indentation_puts_new_lines_at_the_files_depth() {
        for (old, new, expected) in [
            // The model takes the line to be shallower than it is.
            (
                "    end()\n",
                "    a()\n    end()\n",
                "        a()\n        end()\n",
            ),
            (
                "    end()",
                "    a()\n\n    b()",
                "        a()\n\n        b()\n",
            ),
            (
                "    end()",
                "    if y:\n        a()",
                "        if y:\n            a()\n",
            ),
            ("end()", "a()\nend()", "        a()\n        end()\n"),
            (
                "end()",
                "if y { // why\n    a()\n}",
                "        if y { // why\n            a()\n        }\n",
            ),
            ("end()", "a\n    .b()", "        a\n            .b()\n"),
            (
                "end()",
                "- a: 1\n  b: 2",
                "        - a: 1\n          b: 2\n",
            ),
            (
                "      end()",
                "      - a: 1\n        b: 2",
                "        - a: 1\n          b: 2\n",
            ),
            ("end()", "a: |\n  b", "        a: |\n          b\n"),
            ("end()", "try:\n    a()", "        try:\n            a()\n"),
            (
                "end()",
                "f(\n  1,\n)",
                "        f(\n          1,\n        )\n",
            ),
            ("end()\n", "\na()\n", "\n        a()\n"),
            ("    end()\n", "", ""),
            ("end()", "", "\n"),
            // The model knows the depth, and has only left it out of the first line.
            ("end()", "a()\n        b()", "        a()\n        b()\n"),
            (
                "    end()",
                "    a()\n        end()",
                "        a()\n        end()\n",
            ),
            (
                "end()",
                "if y:\n            a()",
                "        if y:\n            a()\n",
            ),
            (
                "end()",
                "# Steps:\n        # one",
                "        # Steps:\n        # one\n",
            ),
            (
                "end()",
                "end()\n\n    def g():",
                "        end()\n\n    def g():\n",
            ),
            (
                "end()",
                "        a()\n        b()",
                "        a()\n        b()\n",
            ),
            ("    end()", "        a()", "        a()\n"),
            // A string keeps its value.
            (
                "end()",
                "q = \"\"\"a\nb\"\"\"",
                "        q = \"\"\"a\nb\"\"\"\n",
            ),
            (
                "    end()",
                "    q = `a\n    b`",
                "        q = `a\n    b`\n",
            ),
            (
                "end()",
                "end()\n\n\ndef g():",
                "        end()\n\n\ndef g():\n",
            ),
            ("end()", "end()\n}", "        end()\n}\n"),
            ("end", "", "        ()\n"),
        ] {
            let expected = NESTED.replace("        end()\n", expected);
            assert_eq!(
                edit(NESTED, old, new).unwrap(),
                expected,
                "{old:?} to {new:?}"
            );
        }
    }

    #[test]
    fn new_lines_that_would_fit_two_depths_are_refused() {
        for new in [
            "a()\nb()",
            "end()\nprint(f())",
            "a()\n\nb()",
            "a()\n    b()",
        ] {
            assert_eq!(
                edit(NESTED, "end()", new),
                Err(Mismatch::UnclearDepth(5)),
                "{new:?}"
            );
        }
    }

    #[test]
    fn later_lines_of_old_text_show_that_the_model_knows_the_depth() {
        let old = "if x:\n            go()";
        for (new, expected) in [
            (
                "if y:\n            go()\n            on()",
                "if y:\n            go()\n            on()",
            ),
            (
                "a()\nif x:\n            go()",
                "a()\n        if x:\n            go()",
            ),
            (
                "a()\nif y:\n            go()",
                "a()\n        if y:\n            go()",
            ),
        ] {
            assert_eq!(
                edit(NESTED, old, new).unwrap(),
                NESTED.replace(old, expected)
            );
        }
        assert_eq!(
            edit("\t\tif a {\n", "\tif a {", "\tb()\n\tif a {").unwrap(),
            "\t\tb()\n\t\tif a {\n"
        );
    }

    #[test]
    fn a_whole_line_is_meant_before_the_end_of_a_deeper_one() {
        assert_eq!(
            edit("    a\n  a\n      a\n", "  a\n", "  b\n").unwrap(),
            "    a\n  b\n      a\n"
        );
        assert_eq!(edit("  a\na", "a", "b").unwrap(), "  a\nb");
        for text in [
            "    a\n      a\n",
            "  a\n  a\n    a\n",
            "  a\nb  a\n",
            "  ab\n    a\n",
        ] {
            assert!(
                matches!(edit(text, "  a", "  b"), Err(Mismatch::Several(_))),
                "{text:?}"
            );
        }
    }

    #[test]
    fn an_edit_that_is_made_already_says_so() {
        for (text, old, new) in [
            ("x\nuse a;\nuse b;\n", "use a;\n", "use a;\nuse b;\n"),
            ("x\n#[test]\nfn f() {\n", "fn f() {", "#[test]\nfn f() {"),
        ] {
            assert_eq!(edit(text, old, new), Err(Mismatch::AlreadyMade(2)));
        }
        let why = |text, old, new| edit(text, old, new).unwrap_err().to_string();
        assert!(
            why("x\n  total = 200\n", "total = 100", "total = 200").contains("already at line 2")
        );
        assert!(!why("}\n", "old()", "}").contains("already"));
        assert_eq!(edit("a\n\n", "a\n", "a\n\n").unwrap(), "a\n\n\n");
    }

    #[test]
    fn a_replacement_is_literal() {
        assert_eq!(
            edit("<K>", "K", "$$ $& $1 ${x}").unwrap(),
            "<$$ $& $1 ${x}>"
        );
    }

    #[test]
    fn doubt_changes_nothing_and_says_where() {
        assert_eq!(
            edit("v=0\nx\nv=0\n", "v=0", ""),
            Err(Mismatch::Several("1, 3".into()))
        );
        assert_eq!(edit("aaa", "aa", ""), Err(Mismatch::Several("1, 1".into())));
        assert_eq!(
            edit("v = 0\nv = 0\n", "v=0", ""),
            Err(Mismatch::Several("1, 2".into()))
        );
        assert_eq!(edit("a", "", "b"), Err(Mismatch::Empty));
        assert!(matches!(
            edit("a\n", " \n\t", "b"),
            Err(Mismatch::Absent(_))
        ));
        let absent = edit("x\nfn total(items) {\n", "fn totals(item) {", "")
            .unwrap_err()
            .to_string();
        assert!(absent.ends_with("line 2:\nfn total(items) {\n"), "{absent}");
    }
}
