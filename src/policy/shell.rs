//! Reads a shell command as the simple commands that it would run.

use std::ops::Range;

use tree_sitter::{Node, Parser};

use crate::process::Shell;
use crate::text::{excerpt, head, span};

/// These programs run their arguments as a command.
const WRAPPERS: [&str; 15] = [
    "env", "sudo", "doas", "command", "builtin", "exec", "nohup", "nice", "ionice", "time",
    "timeout", "xargs", "setsid", "stdbuf", "watch",
];
/// These programs run their arguments as a script.
const SHELLS: [&str; 7] = ["sh", "bash", "zsh", "dash", "ksh", "eval", "trap"];
const MAX_NESTING: usize = 5;
const MAX_PLACES: usize = 6;
const MAX_WRAPPED_WORDS: usize = 32;

/// A word is `None` if its value is known only when the command runs.
pub type Word = Option<String>;

/// One simple command of a script, as it is written.
#[derive(Debug)]
pub struct Part {
    pub words: Vec<Word>,
    pub text: String,
    /// The byte of the script at which the program's name starts.
    pub start: usize,
    /// The shell may put the names of files in place of one of its words.
    pub has_pattern: bool,
    /// Its input is the output of the part before it.
    pub reads_pipe: bool,
}

impl Part {
    fn of(node: Node<'_>, words: Vec<Word>, reads_pipe: bool, source: &str) -> Self {
        let is_pattern = |word: Node<'_>| {
            !word.kind().ends_with("string") && text(word, source).contains(['*', '?', '['])
        };
        Self {
            words,
            text: text(node, source).into(),
            start: node
                .child_by_field_name("name")
                .unwrap_or(node)
                .start_byte(),
            has_pattern: node.children(&mut node.walk()).any(is_pattern),
            reads_pipe,
        }
    }

    /// Returns `None` if any word is known only when the command runs.
    pub fn literal_words(&self) -> Option<Vec<&str>> {
        self.words.iter().map(Option::as_deref).collect()
    }
}

/// A script holds what can be told from a command line about the programs that it runs.
#[derive(Debug, Default)]
pub struct Script {
    /// These are the commands as they are written, at any depth.
    pub parts: Vec<Part>,
    /// These are what the commands may run in turn, through `env`, `sh -c` and the like.
    pub wrapped: Vec<Vec<Word>>,
    /// The script has nothing but literal simple commands, joined by `&&`, `||`, `;`, `|` or
    /// newlines.
    pub plain: bool,
    /// This is the first thing that keeps it from being plain, if that can be pointed at.
    pub obstacle: Option<String>,
    /// Some of what it runs cannot be told from its text.
    pub opaque: bool,
}

impl Script {
    pub fn parse(source: &str) -> Self {
        let mut script = Self {
            plain: true,
            ..Self::default()
        };
        script.parts = script.read(source, 0);
        script.plain &= !script.opaque && !script.parts.is_empty();
        script
    }

    fn read(&mut self, source: &str, nesting: usize) -> Vec<Part> {
        let tree = if nesting < MAX_NESTING {
            syntax_tree(source)
        } else {
            None
        };
        let Some(tree) = tree else {
            self.opaque = true;
            return Vec::new();
        };
        // The grammar takes some characters for blanks that bash does not.
        let odd_blank = source
            .contains(|c: char| (c.is_whitespace() || c.is_control()) && !" \t\n".contains(c));
        self.opaque |= tree.root_node().has_error()
            || (cfg!(windows) && matches!(Shell::for_commands(), Shell::PowerShell(_)));
        self.plain &= !odd_blank;
        let mut parts = Vec::new();
        let mut is_after_pipe = false;
        // Nodes are reached only from above, since finding a parent costs the depth of the tree.
        let mut pending = vec![(tree.root_node(), Vec::new())];
        while let Some((node, redirected_by)) = pending.pop() {
            let children: Vec<Node<'_>> = node.children(&mut node.walk()).collect();
            let gaps = own_text(node, &children, source);
            if !is_plain(node, source) {
                self.plain = false;
                self.obstacle
                    .get_or_insert_with(|| excerpt(text(node, source), 40));
            }
            self.plain &= children.is_empty() || gaps.iter().all(|gap| is_blank(gap, source));
            is_after_pipe |= node.kind() == "|";
            self.opaque |= gaps.iter().any(|gap| misreads_line_end(node, gap, source));
            if ["declaration_command", "unset_command"].contains(&node.kind()) {
                let words = children
                    .iter()
                    .map(|&word| literal(text(word, source)))
                    .collect();
                parts.push(Part::of(
                    node,
                    words,
                    std::mem::take(&mut is_after_pipe),
                    source,
                ));
            } else if node.kind() == "command" {
                let words = words(node, &redirected_by, source);
                self.opaque |= runs_substitution(node, &words);
                self.read_wrapped(&words, nesting);
                parts.push(Part::of(
                    node,
                    words,
                    std::mem::take(&mut is_after_pipe),
                    source,
                ));
            }
            for child in children.into_iter().rev() {
                // The grammar hangs a redirect on the whole chain before it, and it belongs to the
                // chain's last command.
                let mut statements = Vec::new();
                if node.kind() == "redirected_statement" {
                    statements.push(node);
                }
                if child.end_byte() == node.end_byte() {
                    statements.extend(&redirected_by);
                }
                pending.push((child, statements));
            }
        }
        parts
    }

    /// Notes the commands that `words` would run through a wrapper or a shell.
    fn read_wrapped(&mut self, words: &[Word], nesting: usize) {
        let Some(Some(first)) = words.first() else {
            self.opaque = true;
            return;
        };
        let is = |word: &Word, options: &[&str]| {
            word.as_deref().is_some_and(|word| options.contains(&word))
        };
        let inner = match program(first) {
            name if SHELLS.contains(&name) => return self.read_inner(name, &words[1..], nesting),
            "command" if words.get(1).is_some_and(|word| is(word, &["-v", "-V"])) => Vec::new(),
            "env"
                if words
                    .iter()
                    .flatten()
                    .any(|word| word.starts_with("-S") || word.starts_with("--split")) =>
            {
                self.opaque = true;
                Vec::new()
            }
            "find" => (1..words.len())
                .filter(|&at| is(&words[at - 1], &["-exec", "-execdir", "-ok", "-okdir"]))
                .collect(),
            name if WRAPPERS.contains(&name) => program_places(words),
            _ => Vec::new(),
        };
        if nesting >= MAX_NESTING {
            self.opaque |= !inner.is_empty();
            return;
        }
        self.opaque |= inner.len() > MAX_PLACES;
        for at in inner.into_iter().take(MAX_PLACES) {
            let mut command: Vec<Word> = words[at..]
                .iter()
                .take(MAX_WRAPPED_WORDS)
                .cloned()
                .collect();
            if program(first) == "xargs" {
                // It adds words from its input, which are unknown.
                command.push(None);
            }
            self.wrapped.push(command);
            self.read_wrapped(&words[at..], nesting + 1);
        }
    }

    fn read_inner(&mut self, shell: &str, arguments: &[Word], nesting: usize) {
        let script = match shell {
            "eval" | "trap" => arguments
                .iter()
                .cloned()
                .collect::<Option<Vec<_>>>()
                .map(|words| words.join(" ")),
            _ => script_given(arguments),
        };
        self.opaque |= script.is_none();
        let parts = self.read(&script.unwrap_or_default(), nesting + 1);
        self.wrapped
            .extend(parts.into_iter().map(|part| part.words));
    }
}

pub(super) fn syntax_tree(source: &str) -> Option<tree_sitter::Tree> {
    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_bash::LANGUAGE.into())
        .ok()?;
    parser.parse(source, None)
}

/// Returns the script that a shell gets with `-c`. It is empty if the shell runs a file, and `None`
/// if the shell reads a script from its input.
fn script_given(arguments: &[Word]) -> Word {
    let mut letters = String::new();
    let mut words = arguments.iter().map(Option::as_deref);
    let operand = loop {
        match words.next()? {
            Some("--version" | "--help") => return Some(String::new()),
            Some("--rcfile" | "--init-file") => {
                words.next();
            }
            Some(word) if word.starts_with("--") => {}
            Some(word) if word.starts_with(['-', '+']) => {
                letters += word;
                // Each of these options takes a value.
                for _ in word.matches(['o', 'O']) {
                    words.next();
                }
            }
            operand => break operand,
        }
    };
    if letters.contains('c') {
        return operand.map(String::from);
    }
    let reads_input =
        letters.contains('s') || operand.is_some_and(|file| file.starts_with("/dev/"));
    if reads_input {
        None
    } else {
        Some(String::new())
    }
}

/// Returns whether the command runs another's output, as `source <(…)` does.
fn runs_substitution(command: Node<'_>, words: &[Word]) -> bool {
    let runs_files = |name: &str| SHELLS.contains(&name) || ["source", "."].contains(&name);
    words
        .first()
        .is_some_and(|name| name.as_deref().map(program).is_some_and(runs_files))
        && command
            .children(&mut command.walk())
            .any(|word| word.kind() == "process_substitution")
}

/// The grammar splits a word at a continued line, and runs a command on into a line that starts
/// with a backslash.
pub(super) fn misreads_line_end(node: Node<'_>, gap: &Range<usize>, source: &str) -> bool {
    let kind = node.kind();
    if kind.contains("heredoc") || kind.contains("string") {
        return false;
    }
    let mut line_ends = span(source, gap.clone())
        .match_indices('\n')
        .map(|(at, _)| gap.start + at);
    line_ends.any(|at| match head(source, at).strip_suffix('\\') {
        Some(continued) => !continued.ends_with([' ', '\t']),
        None => [
            "word",
            "concatenation",
            "command_name",
            "command",
            "file_redirect",
            "redirected_statement",
        ]
        .contains(&kind),
    })
}

/// Finds where a wrapper's program may be. A word after an option may be that option's value, or
/// the program.
fn program_places(words: &[Word]) -> Vec<usize> {
    let is_option = |at: usize| words[at].as_ref().is_some_and(|word| word.starts_with('-'));
    let is_setting = |at: usize| {
        words[at].as_ref().is_some_and(|word| {
            word.contains('=') || word.starts_with(|c: char| c.is_ascii_digit())
        })
    };
    let mut places = Vec::new();
    for at in (1..words.len()).filter(|&at| !is_option(at) && !is_setting(at)) {
        places.push(at);
        if !is_option(at - 1) {
            break;
        }
    }
    places
}

/// Returns a program's name without its folder.
pub fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn text<'a>(node: Node<'_>, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}

/// The parts of a node's text that belong to none of its children.
pub(super) fn own_text(node: Node<'_>, children: &[Node<'_>], source: &str) -> Vec<Range<usize>> {
    let whole = if node.kind() == "program" {
        0..source.len()
    } else {
        node.byte_range()
    };
    let mut gaps = Vec::new();
    let mut start = whole.start;
    for child in children {
        gaps.push(start..child.start_byte());
        start = child.end_byte();
    }
    gaps.push(start..whole.end);
    gaps
}

/// The grammar passes over an escaped blank, which to bash is part of a word.
fn is_blank(gap: &Range<usize>, source: &str) -> bool {
    span(source, gap.clone())
        .replace("\\\n", "")
        .trim()
        .is_empty()
}

fn is_plain(node: Node<'_>, source: &str) -> bool {
    match node.kind() {
        "program"
        | "list"
        | "pipeline"
        | "command"
        | "command_name"
        | "redirected_statement"
        | "comment" => true,
        "word" | "number" | "string" | "string_content" | "raw_string" | "concatenation" => true,
        "&&" | "||" | ";" | "|" | "\"" => true,
        // `literal` decides whether a dollar sign expands, since that takes the whole word.
        "$" => true,
        // These stand only in a redirect, which is judged as a whole.
        "file_descriptor" | ">&" | ">" | "&>" | "<" => true,
        "file_redirect" => touches_no_file(text(node, source)),
        _ => false,
    }
}

/// Both streams are captured together anyway, and to discard one adds no power.
fn touches_no_file(redirect: &str) -> bool {
    match redirect.strip_suffix("/dev/null") {
        Some(operator) => [">", "1>", "2>", "&>", "<"].contains(&operator.trim_end_matches(' ')),
        None => ["2>&1", "1>&2", ">&2"].contains(&redirect),
    }
}

fn words<'a>(command: Node<'a>, redirected_by: &[Node<'a>], source: &str) -> Vec<Word> {
    let mut nodes = Vec::from_iter(command.child_by_field_name("name"));
    nodes.extend(command.children_by_field_name("argument", &mut command.walk()));
    // The grammar hangs the words that follow a redirect on the redirect.
    for holder in std::iter::once(&command).chain(redirected_by) {
        for redirect in holder.children_by_field_name("redirect", &mut holder.walk()) {
            nodes.extend(
                redirect
                    .children_by_field_name("destination", &mut redirect.walk())
                    .skip(1),
            );
        }
    }
    nodes
        .into_iter()
        .map(|node| literal(text(node, source)))
        .collect()
}

fn literal(word: &str) -> Word {
    let quoted_whole = word.len() > 1
        && word.starts_with('\'')
        && word.ends_with('\'')
        && word.matches('\'').count() == 2;
    let braces =
        !word.starts_with('"') && word.contains('{') && (word.contains(',') || word.contains(".."));
    if !quoted_whole && (may_expand(word) || word.starts_with(['<', '>']) || braces) {
        return None;
    }
    let mut words = shlex::split(word)?;
    if words.len() == 1 { words.pop() } else { None }
}

fn may_expand(word: &str) -> bool {
    let is_in_double_quotes =
        word.starts_with('"') && word.ends_with('"') && word.matches('"').count() == 2;
    // In a regular expression such as "a$|b$", the dollar signs stand for themselves.
    let is_anchor = |after: &str| {
        is_in_double_quotes && (after.starts_with(['"', '|']) || after.starts_with("\\|"))
    };
    word.contains('`') || !word.split('$').skip(1).all(is_anchor)
}
