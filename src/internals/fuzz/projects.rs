//! States what must hold for the parsers of a project's files, and of what its commands print.

use std::collections::BTreeSet;
use std::path::Path;

use crate::check::{Halves, TestResults, altered, short_name, without_passes, words_in};
use crate::import::{has_secret, parse_prefix_rules};
use crate::policy::Pipes;

/// Each test that is named stands in the output, and the kind of line end changes nothing.
pub fn test_output(output: &str) {
    let results = TestResults::read(output);
    for name in results.passed.iter().chain(&results.failed) {
        assert!(output.contains(name) && name.contains(short_name(name)));
    }
    assert!(without_passes(output).len() <= output.len());
    if !output.contains('\r') {
        assert_eq!(TestResults::read(&output.replace('\n', "\r\n")), results);
    }
}

/// The input is a file that checks depend on. No byte of a Rust file is lost between its code and its
/// tests, and a file that stays the same alters no check.
pub fn check_files(text: &str) {
    let halves = Halves::of(text);
    assert_eq!(halves.code.len() + halves.tests.len(), text.len());

    let words = BTreeSet::from_iter(words_in("make test; npm test; python -m pytest"));
    for name in [
        "Makefile",
        "justfile",
        "package.json",
        "pyproject.toml",
        "setup.cfg",
    ] {
        assert!(altered(Path::new(name), text, text, &words).is_none());
        drop(altered(Path::new(name), "", text, &words));
    }
}

/// The input is a script. Its traps go between its characters, and keep the numbers of its lines.
pub fn pipes(script: &str) {
    let pipes = Pipes::of(script);
    for (at, trap) in pipes.traps() {
        assert!(script.is_char_boundary(at) && !trap.contains('\n'));
    }
    assert_eq!(pipes.hidden_code(""), None);
}

/// The input is a file of codex's rules. One that can be read can also be read with a comment
/// behind it, and has the same rules.
pub fn imported_rules(source: &str) {
    has_secret(source);
    if let Ok(file) = parse_prefix_rules(source) {
        let again = parse_prefix_rules(&format!("{source}\n# end\n")).expect("the same file");
        assert_eq!(again.rules.len(), file.rules.len());
    }
}

/// The input is one table of git's refs. However it is damaged, reading it ends.
pub fn reftable(bytes: &[u8]) {
    crate::workspace::read_whole_table(bytes.into());
}
