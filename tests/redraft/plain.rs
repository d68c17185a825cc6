//! `--plain` only adds lines.

use crate::support::*;

/// A terminal whose lines are read one after the other.
struct Plain {
    terminal: Terminal,
    /// The output has been read up to this byte.
    read: usize,
}

impl Plain {
    fn start(world: &World, arguments: &[&str], answers: impl IntoIterator<Item = Answer>) -> Self {
        world.server.script(answers);
        Self {
            terminal: world.terminal(&[&["--plain"], arguments].concat(), size(100, 30)),
            read: 0,
        }
    }

    #[track_caller]
    fn see(&mut self, text: &str) {
        let unread = || self.terminal.output().split_off(self.read);
        let deadline = std::time::Instant::now() + PATIENCE;
        until(text, || {
            assert!(
                std::time::Instant::now() < deadline,
                "no {text:?} in:\n{}",
                unread()
            );
            unread().contains(text)
        });
        self.read += unread().find(text).unwrap() + text.len();
    }

    /// A line that arrives at once is taken for a paste, so each key waits for its echo.
    #[track_caller]
    fn type_after(&mut self, marker: &str, line: &str) {
        self.see(marker);
        for key in line.chars().map(String::from) {
            self.terminal.send(&key);
            self.see(&key);
        }
        self.terminal.send("\r");
    }

    #[track_caller]
    fn answer(&mut self, line: &str) {
        self.type_after("\nAnswer: ", line);
    }

    #[track_caller]
    fn submit(&mut self, line: &str) {
        self.type_after("\n> ", line);
    }

    /// Only the switch of bracketed paste may be printed beside the text.
    #[track_caller]
    fn quit(mut self) {
        self.submit("/quit");
        assert_eq!(self.terminal.exit_code(), 0);
        let output = self
            .terminal
            .output()
            .replace("\x1b[?2004h", "")
            .replace("\x1b[?2004l", "");
        let is_drawing = |character| matches!(character, '\x1b' | '\u{2500}'..='\u{28ff}');
        assert!(!output.contains(is_drawing), "{output:?}");
    }
}

#[test]
fn a_change_is_shown_and_then_approved_or_rejected() {
    let world = World::new();
    world.put("a.txt", "old\n");
    let answers = [
        read("a.txt"),
        edit("a.txt", "old", "new"),
        write("b.txt", "b\n"),
        say("Evil \x1b[2J text."),
    ];
    let mut plain = Plain::start(&world, &["go"], answers);
    plain.see("-old\r\n+new");
    assert_eq!(world.text("a.txt"), "old\n");
    plain.answer("y");
    plain.answer("no not that");
    plain.see("Rejected");
    plain.see("text.");
    assert_eq!(world.text("a.txt"), "new\n");
    assert_eq!(world.entries(), ["a.txt"]);
    assert_has(world.server.told("tool").concat(), "not that");

    plain.submit("/undo");
    until("the undo", || world.text("a.txt") == "old\n");
    plain.quit();
}

#[test]
fn a_line_that_was_begun_before_a_question_does_not_answer_it() {
    let (world, gate) = (World::new(), Gate::default());
    let mut plain = Plain::start(&world, &["go"], [write("a.txt", "a\n").held_halfway(&gate)]);
    gate.wait_until_reached();
    plain.terminal.send("y");
    plain.see("> y");
    gate.open();
    plain.see("Answer: y");
    plain.terminal.send("\r");
    plain.see("it is no answer");
    plain.see("Answer: ");
    plain.terminal.send("\x1b");
    plain.see("Stopped.");
    assert!(world.entries().is_empty());
    plain.quit();
}

#[test]
fn a_stage_is_reviewed_with_its_checks_and_committed() {
    let world = World::new();
    world.sh("git init -q; git config user.name t; git config user.email t@example.com; git commit -qm start --allow-empty");
    let flags = ["--mode", "stage", "--check", "test -e a.txt", "go"];
    let mut plain = Plain::start(
        &world,
        &flags,
        [write("a.txt", "a\n"), write("b.txt", "b\n")],
    );
    plain.see("2. b.txt");
    plain.see("passed");
    plain.see("Approve 2 of 2 files?");
    assert_eq!(world.sh("git status --porcelain"), "");

    plain.answer("x 1 2");
    plain.see("x NUMBER takes a file");
    plain.answer("x 1");
    plain.see("a.txt is left out.");
    plain.see("Checks still fail");
    plain.answer("x 1");
    plain.see("passed");
    plain.answer("x 2");
    plain.see("passed");
    plain.answer("g");
    plain.see("SUMMARY");
    plain.answer("m Add a");
    plain.answer("b is no branch");
    plain.see("none of the keys");
    plain.answer("y");
    plain.see("Committed");
    assert_eq!(
        world.sh("git show --format=%s --name-only").trim(),
        "Add a\n\na.txt"
    );
    assert!(!world.project.join("b.txt").exists());
}

#[test]
fn lists_questions_and_side_questions_take_lines() {
    let world = World::new();
    let question = serde_json::json!({ "question": "Which bird?", "choices": ["heron", "stork"] });
    let mut plain = Plain::start(
        &world,
        &[],
        [call("ask_user", question), say("FIRST"), say("A WADER")],
    );
    plain.submit("/mode");
    plain.answer("edits");
    plain.submit("go");
    plain.see("Which bird?");
    plain.answer("2");
    plain.see("FIRST");
    assert_has(world.server.told("tool").concat(), "stork");
    plain.submit("/btw what is that");
    plain.see("On the side: A WADER");
    plain.quit();

    let mut resumed = Plain::start(&world, &["--continue"], []);
    resumed.see("You: go");
    resumed.see("FIRST");
    resumed.quit();
}

#[test]
fn a_key_that_is_half_typed_stays_hidden_when_its_question_goes() {
    let world = crate::first_run::unconfigured("");
    let mut plain = Plain::start(&world, &[], []);
    plain.answer("anthropic");
    plain.see("Answer: ");
    plain.terminal.send("sk-made-up");
    plain.terminal.send(ESC);
    plain.see("\n> ");
    assert!(!plain.terminal.output().contains("made-up"));
}
