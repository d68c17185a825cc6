//! Has bash tell of a failure that a pipe would hide, as in `pytest | tail`.
//!
//! Each part of a pipe runs in a subshell, so it can have an exit trap that prints its code. That
//! changes no exit code. `pipefail` would change what the script does, and would fail `yes | head`.

use std::ops::Range;

use tree_sitter::Node;

use super::shell::{misreads_line_end, own_text, syntax_tree};
use crate::text::{excerpt, span};

/// The traps print to a descriptor of their own, so that their lines never land in a file or a pipe.
const PRELUDE: &str = "exec 19>&2; ";
/// A program that writes on after its reader has had enough ends with this code.
const PIPE_CLOSED: &str = "141";
/// Some programs end with another code then, and say one of these.
const SIGNS_OF_CLOSED_PIPE: [&str; 4] = ["Broken pipe", "BrokenPipeError", "EPIPE", "signal 13"];
/// These end with 1 to say that they have found nothing.
const SEARCHES: [&str; 7] = ["grep", "egrep", "fgrep", "rg", "ag", "pgrep", "git grep"];
/// The trap would change what these stand for.
const ABOUT_LAST_COMMAND: [&str; 5] = ["$?", "${?", "$_", "${_", "PIPESTATUS"];

/// The parts of one script's pipes whose exit codes the shell drops.
pub struct Pipes<'a> {
    script: &'a str,
    parts: Vec<Range<usize>>,
}

impl<'a> Pipes<'a> {
    /// A script that the grammar cannot read, or misreads, has none, and so runs as it is.
    pub fn of(script: &'a str) -> Self {
        let tree = script.contains('|').then(|| syntax_tree(script)).flatten();
        let root = tree.as_ref().map(|tree| tree.root_node());
        let mut pending = Vec::from_iter(root.filter(|root| !root.has_error()));
        let mut parts = Vec::new();
        while let Some(node) = pending.pop() {
            let children: Vec<Node<'_>> = node.children(&mut node.walk()).collect();
            let gaps = own_text(node, &children, script);
            if gaps.iter().any(|gap| misreads_line_end(node, gap, script)) {
                parts.clear();
                break;
            }
            if is_left_alone(node, &children) {
                continue;
            }
            if node.kind() == "pipeline" {
                let before_pipe = children
                    .windows(2)
                    .filter(|pair| matches!(pair[1].kind(), "|" | "|&"));
                parts.extend(
                    before_pipe.map(|pair| last_command(pair[0]).start_byte()..pair[0].end_byte()),
                );
            }
            pending.extend(without_conditions(node, children));
        }
        parts.retain(|part| {
            let text = span(script, part.clone());
            !text.contains("<<") && !ABOUT_LAST_COMMAND.iter().any(|word| text.contains(word))
        });
        Self { script, parts }
    }

    /// What gives each part its trap: texts, each with the byte of the script that it goes before.
    /// None has a line end, so the script's lines keep their numbers.
    pub fn traps(&self) -> Vec<(usize, String)> {
        let mut insertions = Vec::new();
        if !self.parts.is_empty() {
            insertions.push((0, PRELUDE.into()));
        }
        for part in &self.parts {
            insertions.push((part.start, format!("{{ {}; ", self.trap_for(part))));
            insertions.push((part.end, "; }".into()));
        }
        insertions
    }

    /// The first exit code that a pipe has hidden, by the output of the watched script.
    pub fn hidden_code(&self, output: &str) -> Option<i32> {
        let code = self.parts.iter().find_map(|part| {
            let start = self.line_for(part);
            let line = output.lines().find_map(|line| line.strip_prefix(&start))?;
            line.strip_suffix(']')?.parse().ok()
        });
        let was_closed = self.script.contains("head")
            && SIGNS_OF_CLOSED_PIPE
                .iter()
                .any(|sign| output.contains(sign));
        code.filter(|_| !was_closed)
    }

    /// The trap's line starts with this, and ends with the code and a bracket.
    fn line_for(&self, part: &Range<usize>) -> String {
        let text = excerpt(span(self.script, part.clone()), 60);
        // Only plain characters reach the output unchanged.
        let text = text.replace(|letter: char| !letter.is_ascii_graphic(), " ");
        format!("[In a pipe, `{}` ended with exit code ", text.trim())
    }

    fn trap_for(&self, part: &Range<usize>) -> String {
        let text = span(self.script, part.clone());
        let is_search = SEARCHES
            .iter()
            .any(|program| text.starts_with(&format!("{program} ")));
        let fine = if is_search { "0|1" } else { "0" };
        let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
        let line = quoted(&self.line_for(part));
        let action = format!(
            r"case $? in {fine}|{PIPE_CLOSED}) ;; *) printf '\n%s%d]\n' {line} $? >&19;; esac"
        );
        format!("trap {} EXIT", quoted(&action))
    }
}

/// Quoting differs in here-documents and backquotes, and `! a | b` wants a failure.
fn is_left_alone(node: Node<'_>, children: &[Node<'_>]) -> bool {
    let first = children.first().map(|child| child.kind());
    match node.kind() {
        "heredoc_redirect" | "negated_command" => true,
        "command_substitution" => first == Some("`"),
        "pipeline" => children
            .first()
            .is_some_and(|first| last_command(*first).kind() == "negated_command"),
        _ => false,
    }
}

/// A script that tests a pipe with `if` or `while` deals with its failure itself.
fn without_conditions<'t>(
    node: Node<'t>,
    children: Vec<Node<'t>>,
) -> impl Iterator<Item = Node<'t>> {
    let has_condition = matches!(
        node.kind(),
        "if_statement" | "elif_clause" | "while_statement"
    );
    children
        .into_iter()
        .skip_while(move |child| has_condition && !matches!(child.kind(), "then" | "do_group"))
}

/// The grammar hangs a redirect on the whole chain before it, as in `a && b 2>&1 | c`. Only that
/// chain's last command feeds the pipe.
fn last_command(mut node: Node<'_>) -> Node<'_> {
    loop {
        let inner = match node.kind() {
            "redirected_statement" => node
                .child_by_field_name("body")
                .filter(|body| body.start_byte() == node.start_byte()),
            "list" | "pipeline" => node.named_children(&mut node.walk()).last(),
            _ => None,
        };
        match inner {
            Some(inner) => node = inner,
            None => return node,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_parts_whose_failure_would_be_lost_are_watched() {
        for (script, expected) in [
            ("a | b |& c", "a, b"),
            ("cd x && A=1 a 2>&1 | b", "A=1 a 2>&1"),
            ("a | b 2>&1 | c > file || d", "a, b 2>&1"),
            ("(cd x; a | b) | c", "(cd x; a | b), a"),
            ("f() { a | b; }; x=\"$(c | d)\"", "a, c"),
            ("if a | b; then c | d; elif e | f; then g; fi", "c"),
            ("while a | b; do c | d; done", "c"),
            ("! a | b", ""),
            ("x && ! a 2>&1 | b", ""),
            ("echo `a | b` 'c | d' # e | f", ""),
            ("cat <<END | b\n$(c | d)\nEND", ""),
            ("a; echo $? | b", ""),
            ("a | (", ""),
            ("a= b=\nif c 2>/dev/null | d\nthen e; fi", ""),
            ("a \\\n -b 'c\nd' |\n e", "a \\\n -b 'c\nd'"),
        ] {
            let mut parts = Pipes::of(script).parts;
            parts.sort_by_key(|part| part.start);
            let texts = Vec::from_iter(parts.into_iter().map(|part| span(script, part)));
            assert_eq!(texts.join(", "), expected, "{script}");
        }
    }
}
