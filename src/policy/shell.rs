//! Reads a shell command as the simple commands that it would run.

use tree_sitter::{Node, Parser};

/// Programs that run their arguments as a command.
const WRAPPERS: [&str; 16] = [
    "env", "sudo", "doas", "command", "builtin", "exec", "nohup", "nice", "ionice", "time", "timeout", "xargs",
    "setsid", "stdbuf", "watch", "find",
];
/// Programs that run their arguments as a script.
const SHELLS: [&str; 7] = ["sh", "bash", "zsh", "dash", "ksh", "eval", "trap"];
const MOST_NESTING: usize = 4;
const MOST_WRAPPED_WORDS: usize = 32;

/// `None` for a word whose value is known only when it runs.
pub type Word = Option<String>;

#[derive(Debug, Default)]
pub struct Script {
    /// As they are written, at any depth.
    pub commands: Vec<Vec<Word>>,
    /// What those may run in turn, through `env`, `sh -c` and the like.
    pub wrapped: Vec<Vec<Word>>,
    /// Nothing but literal simple commands, joined by `&&`, `||`, `;`, `|` or newlines.
    pub plain: bool,
    /// Some of what it runs cannot be told from its text.
    pub opaque: bool,
}

impl Script {
    pub fn parse(source: &str) -> Self {
        let mut script = Self { plain: true, ..Self::default() };
        script.commands = script.read(source, 0);
        script.plain &= !script.opaque && !script.commands.is_empty();
        script
    }

    fn read(&mut self, source: &str, nesting: usize) -> Vec<Vec<Word>> {
        let mut parser = Parser::new();
        let tree =
            parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok().and_then(|()| parser.parse(source, None));
        let Some(tree) = tree.filter(|_| nesting < MOST_NESTING) else {
            self.opaque = true;
            return Vec::new();
        };
        // The grammar takes some characters for blanks that bash does not, and splits a word at a continued line.
        let odd_blank = source.contains(|c: char| (c.is_whitespace() || c.is_control()) && !" \t\n".contains(c));
        let joined_word =
            source.match_indices("\\\n").any(|(at, _)| !crate::text::head(source, at).ends_with([' ', '\t']));
        self.opaque |= tree.root_node().has_error() || joined_word || cfg!(windows);
        self.plain &= !odd_blank;
        let (mut commands, mut pending) = (Vec::new(), vec![tree.root_node()]);
        while let Some(node) = pending.pop() {
            self.plain &= is_plain(node, source);
            if node.kind() == "command" {
                let words = words(node, source);
                self.unwrap(&words, nesting);
                commands.push(words);
            }
            pending.extend(node.children(&mut node.walk()).collect::<Vec<_>>().into_iter().rev());
        }
        commands
    }

    fn unwrap(&mut self, words: &[Word], nesting: usize) {
        let Some(Some(first)) = words.first() else {
            self.opaque = true;
            return;
        };
        let starts = if WRAPPERS.contains(&program(first)) { words.len().min(MOST_WRAPPED_WORDS) } else { 1 };
        for (start, word) in words.iter().enumerate().take(starts) {
            self.wrapped.extend((start > 0).then(|| words[start..].iter().take(MOST_WRAPPED_WORDS).cloned().collect()));
            if word.as_deref().is_some_and(|word| SHELLS.contains(&program(word))) {
                let arguments = words[start + 1..]
                    .iter()
                    .skip_while(|word| word.as_ref().is_some_and(|word| word.starts_with('-')));
                // With no argument, a shell reads its script from a pipe.
                let inner = arguments.cloned().collect::<Option<Vec<_>>>().filter(|inner| !inner.is_empty());
                self.opaque |= inner.is_none();
                let inner = self.read(&inner.unwrap_or_default().join(" "), nesting + 1);
                return self.wrapped.extend(inner);
            }
        }
    }
}

/// A program's name without its folder.
pub fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn text<'a>(node: Node<'_>, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}

fn is_plain(node: Node<'_>, source: &str) -> bool {
    match node.kind() {
        "program" | "list" | "pipeline" | "command" | "command_name" | "redirected_statement" | "comment" => true,
        "word" | "number" | "string" | "string_content" | "raw_string" | "concatenation" => true,
        "&&" | "||" | ";" | "|" | "\"" | "file_descriptor" | ">&" => true,
        // Both streams are captured together anyway.
        "file_redirect" => text(node, source) == "2>&1",
        _ => false,
    }
}

fn words(command: Node<'_>, source: &str) -> Vec<Word> {
    let mut nodes = Vec::from_iter(command.child_by_field_name("name"));
    nodes.extend(command.children_by_field_name("argument", &mut command.walk()));
    // The grammar hangs the words that follow a redirect on the redirect.
    for holder in
        std::iter::once(command).chain(command.parent().filter(|parent| parent.kind() == "redirected_statement"))
    {
        for redirect in holder.children_by_field_name("redirect", &mut holder.walk()) {
            nodes.extend(redirect.children_by_field_name("destination", &mut redirect.walk()).skip(1));
        }
    }
    nodes.into_iter().map(|node| literal(text(node, source))).collect()
}

fn literal(word: &str) -> Word {
    let quoted_whole =
        word.len() > 1 && word.starts_with('\'') && word.ends_with('\'') && word.matches('\'').count() == 2;
    let braces = !word.starts_with('"') && word.contains('{') && (word.contains(',') || word.contains(".."));
    if !quoted_whole && (word.contains(['$', '`']) || word.starts_with(['<', '>']) || braces) {
        return None;
    }
    <[String; 1]>::try_from(shlex::split(word)?).ok().map(|[word]| word)
}
