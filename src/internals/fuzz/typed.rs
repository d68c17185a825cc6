//! States what must hold for the parsers of what a user types.

use std::collections::BTreeMap;

use crate::agent::{CustomCommand, SlashCommands, file_mentions, resource_mentions};
use crate::config::Keys;
use crate::text::vim::{Buffer, Vim};
use crate::tui::{Action, Keymap};

/// The input is what a terminal sends. Where it is split changes nothing, except right after an
/// escape byte, and whatever came before, typing works again after the end of a paste and a
/// pause.
#[cfg(unix)]
pub fn keys(bytes: &[u8]) {
    use crate::tui::KeyDecoder;
    let mut decoder = KeyDecoder::default();
    let whole = decoder.decode(bytes);
    let mut in_pieces = KeyDecoder::default();
    let pieces = bytes.split_inclusive(|byte| *byte != 0x1b);
    let events: Vec<_> = pieces.flat_map(|piece| in_pieces.decode(piece)).collect();
    assert_eq!(events, whole);

    decoder.decode(b"\x1b[201~");
    decoder.give_up();
    assert_eq!(decoder.decode(b"a").len(), 1);
}

/// The input is a key's name in the configuration. It is bound or reported, and Enter still sends.
pub fn key_names(name: &str) {
    let own = BTreeMap::from([("help".into(), Keys::One(name.into()))]);
    let (keymap, problems) = Keymap::new(&own);
    assert!(keymap.name(Action::Help) == name || problems.len() == 1);
    assert_eq!(keymap.name(Action::Send), "enter");
}

/// The input is a prompt. Only one that starts with a slash is a command, and a mention is a part
/// of the text after an `@`.
pub fn prompts(text: &str) {
    let custom = [CustomCommand {
        name: "mine".into(),
        help: String::new(),
    }];
    let commands = SlashCommands::in_terminal(&custom);
    assert!(text.starts_with('/') || commands.parse(text).is_none());
    drop(commands.parse(&format!("/{text}")));

    for mention in file_mentions(text, |path| path.len() % 3 == 0) {
        let path = mention.path;
        assert!(text.contains(&format!("@{path}")) || text.contains(&format!("@\"{path}\"")));
    }
    for (server, uri) in resource_mentions(text) {
        assert!(text.contains(&format!("@{server}:{uri}")));
    }
}

/// The input is typed with Vim's keys, where the byte 27 is Esc and 18 is Ctrl+R. Undo takes all of it
/// back.
pub fn vim(keys: &str) {
    const MAX_KEYS: usize = 90;
    let (mut vim, mut buffer) = (Vim::default(), Buffer::default());
    let undo_all = "\x1b\x1b99u".chars();
    for key in keys.chars().take(MAX_KEYS).chain(undo_all) {
        vim.type_raw(key, &mut buffer);
        vim.selection(&buffer);
    }
    assert_eq!(buffer.text, "");
}
