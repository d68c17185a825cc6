//! States what must hold for each of our parsers, whatever the input. Each function panics where it
//! does not.

mod projects;
mod typed;

use std::io::BufReader;
use std::path::Path;
use std::sync::{Arc, LazyLock};

pub use projects::*;
use serde_json::Value;
pub use typed::*;

use crate::config::{Autonomy, Folders, Permissions, Rule, Settings};
use crate::effect::{Effect, Program, Run};
use crate::guidance::front_matter::Document;
use crate::guidance::{Origin, Template};
use crate::policy::{Grant, Policy, Verdict};
use crate::provider::StreamDelta;
use crate::secrets::{Mask, Secrets};
use crate::text::diff::Kind;
use crate::text::file::TextFile;
use crate::text::json_stream::{JsonStream, PathSegment, Token};
use crate::text::lines::Lines;
use crate::text::output::{Capture, plain};
use crate::text::patch::{self, Action, FilePatch};
use crate::text::visible::visible;
use crate::text::{head, matcher, segments, span};
use crate::tools::{Registry, notebook, portable_schema, repair};
use crate::workspace::Workspace;

/// Splitting changes nothing, and a whole object reads as the strict parser reads it.
pub fn arguments(text: &str) {
    let decode = |piece_bytes| {
        let (mut stream, mut open, mut strings) =
            (JsonStream::default(), String::new(), Vec::new());
        for piece in segments(text, piece_bytes) {
            stream.push(span(text, piece), |at, token| match token {
                Token::Text(more) => open.push_str(more),
                Token::TextEnd => strings.push((at.to_vec(), std::mem::take(&mut open))),
                Token::Word(_) => {}
            });
        }
        (strings, stream.is_cut_short())
    };
    let (strings, is_cut_short) = decode(usize::MAX);
    assert_eq!(decode(4), (strings.clone(), is_cut_short));
    if let Ok(object) = serde_json::from_str::<serde_json::Map<String, Value>>(text) {
        assert!(!is_cut_short);
        for (key, value) in object
            .iter()
            .filter_map(|(key, value)| Some((key, value.as_str()?)))
        {
            let last = strings
                .iter()
                .rfind(|(at, _)| *at == [PathSegment::Key(key.clone())]);
            assert_eq!(last.map(|(_, text)| text.as_str()), Some(value));
        }
    }
}

/// Splitting changes nothing, and arguments belong to a call that has opened. The first byte picks
/// the protocol.
pub fn dialects(bytes: &[u8]) {
    let Some((&protocol, body)) = bytes.split_first() else {
        return;
    };
    let read = |chunk_bytes| {
        let (mut reader, mut pieces) = (super::reader(protocol.into()), Vec::new());
        let closed = body
            .chunks(chunk_bytes)
            .find_map(|chunk| reader.push(chunk, &mut pieces).transpose());
        (closed.unwrap_or_else(|| reader.finish(&mut pieces)), pieces)
    };
    let (whole, mut opened) = (read(usize::MAX), 0);
    assert_eq!(read(3), whole);
    for piece in whole.1 {
        opened += usize::from(matches!(piece, StreamDelta::CallOpened { .. }));
        assert!(!matches!(piece, StreamDelta::Arguments { call, .. } if call >= opened));
    }
}

/// An exact match is a plain replacement, and a loose one changes whole lines. The input is file,
/// old and new, with `0x01` between them.
pub fn edits(bytes: &[u8]) {
    let mut parts = bytes.splitn(3, |&byte| byte == 1);
    let Some(file) = parts
        .next()
        .and_then(|bytes| TextFile::decode(bytes.into()))
    else {
        return;
    };
    let [old, new] = [(); 2].map(|()| String::from_utf8_lossy(parts.next().unwrap_or_default()));
    let (old, new, text) = (file.plain(&old), file.plain(&new), file.view().text());
    for all in [false, true] {
        let mut revision = file.revise();
        assert_eq!(file.encode_revision(&revision).as_deref(), Ok(file.bytes()));
        let Ok(found) = matcher::find(
            &revision.text,
            matcher::Replacement {
                old: &old,
                new: &new,
                everywhere: all,
            },
            1_000_000,
        ) else {
            continue;
        };
        revision.apply(&found.splices);
        let edges: Vec<_> = found
            .splices
            .iter()
            .flat_map(|splice| [splice.span.start, splice.span.end])
            .collect();
        assert!(edges.is_sorted());
        let literal = text.replace(&*old, &new);
        // The one whole line may be chosen among several matches.
        if found.fit == matcher::Fit::Exact && (all || text.matches(&*old).count() == 1) {
            assert_eq!(revision.text.text(), literal);
        }
        assert!(edges.iter().all(|&at| text.is_char_boundary(at)));
        revision.end_like(file.view());
        drop(file.encode_revision(&revision));
    }
}

/// The input is what a language server sends. Splitting changes nothing, and any JSON comes back
/// from behind a header.
pub fn framing(bytes: &[u8]) {
    let read = |bytes: &[u8], buffer_bytes| -> Vec<Value> {
        let mut output = BufReader::with_capacity(buffer_bytes, bytes);
        std::iter::from_fn(|| crate::lsp::read_message(&mut output)).collect()
    };
    assert_eq!(read(bytes, 3), read(bytes, 8192));
    if let Ok(message) = serde_json::from_slice::<Value>(bytes) {
        let header = format!("Content-Length: {}\r\n\r\n", bytes.len());
        assert_eq!(read(&[header.as_bytes(), bytes].concat(), 3), [message]);
    }
}

/// Nothing that could act on a terminal comes through, and a capture stays within its limit however
/// it is split.
pub fn output(bytes: &[u8]) {
    let capture = |chunk_bytes| {
        let mut capture = Capture::new(200);
        bytes
            .chunks(chunk_bytes)
            .for_each(|chunk| capture.push(chunk));
        [capture.text(), capture.tail(3)]
    };
    let [kept, tail] = capture(usize::MAX);
    assert!(kept.len() <= 300 && capture(7) == [&*kept, &*tail]);
    for text in [
        kept,
        tail,
        plain(bytes),
        visible(&String::from_utf8_lossy(bytes)).into(),
    ] {
        assert!(!text.contains(|c: char| c.is_control() && !"\n\t".contains(c)));
    }
}

/// `ls *` allows only `ls` and `cd`, and what "always" offers covers its own command.
pub fn rules(command: &str) {
    let workspace = Workspace::new("/no-such-project".into(), &[]).expect("no ignore file");
    let judge = |grants: &[Grant], deny: &[&str]| {
        let rule = |text: &str| Rule::try_from(text.to_owned()).expect("a rule");
        let permissions = Permissions {
            allow: vec![rule("ls *")],
            deny: deny.iter().copied().map(rule).collect(),
            read_only_commands: false,
        };
        let run = Run::new(Program::Shell(command.into()), None);
        Policy {
            autonomy: Autonomy::Ask,
            only_plans: false,
            settings: &Settings {
                permissions,
                ..Settings::default()
            },
            folders: &Folders::under("".as_ref()),
            grants,
            workspace: &workspace,
            project: &workspace,
            opened_files: &[],
            saved_output: None,
        }
        .judge(Effect::Run(Arc::new(run)))
    };
    drop(judge(&[], &["git push *"]));
    match judge(&[], &[]) {
        Verdict::Allow(_) => assert_eq!(runs_only_ls(command), Some(true)),
        Verdict::Ask(pending) => assert!(matches!(
            judge(&pending.asking.offer, &[]),
            Verdict::Allow(_)
        )),
        Verdict::Refuse(why) => panic!("refused with no deny rule: {why}"),
    }
}

/// A second opinion, by the shell's quoting rules alone. `None` for an unclosed quote.
fn runs_only_ls(command: &str) -> Option<bool> {
    let (mut rest, mut commands) = (command.chars().peekable(), vec![vec![String::new()]]);
    while let Some(character) = rest.next() {
        let (words, mut quoted) = (commands.last_mut()?, String::new());
        match character {
            '\'' => loop {
                match rest.next()? {
                    '\'' => break,
                    inner => quoted.push(inner),
                }
            },
            '"' => loop {
                match rest.next()? {
                    '"' => break,
                    '`' => return Some(false),
                    '$' if matches!(rest.peek(), Some('(' | '{' | '[')) => return Some(false),
                    '\\' => quoted.extend(rest.next().filter(|&escaped| escaped != '\n')),
                    inner => quoted.push(inner),
                }
            },
            '\\' => quoted.extend(rest.next().filter(|&escaped| escaped != '\n')),
            '#' if words.last()?.is_empty() => {
                while rest.next_if(|&next| next != '\n').is_some() {}
            }
            '>' if rest.clone().take(2).eq("&1".chars()) && words.last()? == "2" => {
                rest.nth(1);
                words.last_mut()?.clear();
            }
            '&' if rest.peek() == Some(&'>') => {}
            '<' | '>' => {
                while rest.next_if_eq(&' ').is_some() {}
                let is_word_end = |next: &char| " \t\n;|<>".contains(*next);
                let mut target = String::from_iter(rest.next());
                target.extend(std::iter::from_fn(|| {
                    rest.next_if(|next| !is_word_end(next) && *next != '&')
                }));
                if !["/dev/null", "&2"].contains(&target.as_str()) {
                    return Some(false);
                }
                words.pop_if(|stream| stream == "1" || stream == "2");
                words.push(String::new());
            }
            '`' | '(' | ')' => return Some(false),
            ' ' | '\t' => words.push(String::new()),
            ';' | '&' | '|' | '\n' => commands.push(vec![String::new()]),
            other => quoted.push(other),
        }
        // A mark, so that an empty quote still begins a word.
        quoted.extend("'\"".contains(character).then_some('\0'));
        commands.last_mut()?.last_mut()?.push_str(&quoted);
    }
    let mut programs = commands
        .iter()
        .filter_map(|words| words.iter().find(|word| !word.is_empty()));
    Some(programs.all(|program| ["ls", "cd"].contains(&&*program.replace('\0', ""))))
}

/// The input is a file, the byte 1 and a patch. A patch that is cut is no patch, and one that fits
/// gives splices in order, after which the file has every line that it adds.
pub fn patch(input: &str) {
    let (file, text) = input.split_once('\u{1}').unwrap_or(("", input));
    let (Ok(files), Some(file)) = (patch::parse(text), TextFile::decode(file.into())) else {
        return;
    };
    let whole = text.trim_end();
    assert!(patch::parse(head(whole, whole.len() - 1)).is_err());
    for FilePatch { action, .. } in files {
        let Action::Update { chunks, .. } = action else {
            continue;
        };
        let mut revision = file.revise();
        revision.end_like(&Lines::default());
        let Ok(placed) = patch::splices(&revision.text, &chunks) else {
            continue;
        };
        assert!(
            placed
                .splices
                .is_sorted_by(|a, b| a.span.end <= b.span.start)
        );
        revision.apply(&placed.splices);
        for (kind, line) in chunks.iter().flat_map(|chunk| &chunk.lines) {
            assert!(
                *kind != Kind::Added
                    || placed.is_loose
                    || revision.text.text().contains(line.trim())
            );
        }
    }
}

/// The input is a tool's arguments, or its schema. Nothing panics on either, and a call that a
/// repair has made valid is left alone by a second one.
pub fn repair(input: &str) {
    static TOOLS: LazyLock<Registry> =
        LazyLock::new(|| Registry::new(Vec::new(), Default::default()));
    drop(notebook::as_cells("a.ipynb", &Lines::new(input.into())));
    let Ok(arguments) = repair::parse_arguments(input) else {
        return;
    };
    assert!(portable_schema::portable(&arguments).is_object());
    for (_, spec) in TOOLS.specs() {
        let tool = TOOLS.find(&spec.name).expect("it is listed");
        let (tool, once) = repair::repair(tool, arguments.clone(), &TOOLS);
        if tool.check(&once).is_ok() {
            assert_eq!(repair::repair(tool, once.clone(), &TOOLS).1, once);
        }
    }
}

/// The input is a command's or an agent's file, the byte 1 and arguments. Its body is the end of
/// the file, no name in a list is empty, and nothing panics.
pub fn guidance(input: &str) {
    let (text, arguments) = input.split_once('\u{1}').unwrap_or((input, ""));
    drop(crate::config::McpServer::default().expand(arguments));
    let path = Path::new("a.md");
    let Ok(document) = Document::parse(text, path) else {
        return;
    };
    assert!(text.ends_with(document.body));
    for key in document.keys() {
        assert!(
            document
                .list(key)
                .iter()
                .flatten()
                .all(|name| !name.is_empty())
        );
    }
    if let Ok(template) = Template::of_command(&document, path, Origin::User) {
        drop(template.fill(arguments));
    }
}

/// The input is a file of settings, the byte 1 and a text. Masking that text can be taken back, and
/// nothing panics.
pub fn secrets(input: &str) {
    let (settings, text) = input.split_once('\u{1}').unwrap_or((input, input));
    let known = Secrets::new(String::new);
    known.learn(crate::secrets::in_file(
        settings,
        crate::secrets::Origin::PlaceForSecrets,
        "",
    ));
    drop(crate::secrets::without_password(text));
    let mut masked = text.to_owned();
    known.mask(&mut masked);
    // A text that has a mask of its own may have the same tag under another name.
    if Mask::all_in(text).next().is_none() {
        assert_eq!(
            known
                .unmask(&masked, text, Path::new("a"))
                .expect("its own masks"),
            text
        );
    }
}
