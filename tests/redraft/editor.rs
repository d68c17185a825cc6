//! The Agent Client Protocol. `tests/sdk/ecosystem.py` has the official client.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use base64::Engine;

use crate::support::*;

struct Editor {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
    session: Value,
    /// All that redraft has sent.
    seen: Vec<Value>,
    /// Its answer to each request for permission.
    outcome: Value,
    /// The text that it has for any file.
    buffer: Option<String>,
}

impl Editor {
    fn start(world: &World) -> Self {
        let mut child = world
            .command(&["acp"])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stdout.take().unwrap()).lines();
        let outcome = json!({ "outcome": "selected", "optionId": "yes" });
        let mut editor = Self {
            child,
            output,
            session: Value::Null,
            seen: Vec::new(),
            outcome,
            buffer: None,
        };
        let files = json!({ "fs": { "readTextFile": true, "writeTextFile": true } });
        editor.ask(
            "initialize",
            json!({ "protocolVersion": 1, "clientCapabilities": files }),
        );
        editor
    }

    fn with_session(world: &World) -> Self {
        let mut editor = Self::start(world);
        editor.session =
            editor.ask("session/new", json!({ "cwd": world.project }))["result"]["sessionId"]
                .take();
        editor
    }

    /// Ends this editor, and loads its session in another.
    fn reopened(mut self, world: &World) -> (Self, Value) {
        drop(self.child.stdin.take());
        self.child.wait().unwrap();
        let mut other = Self::start(world);
        other.session = self.session.clone();
        let answer = other.ask("session/load", json!({ "cwd": world.project }));
        (other, answer)
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, mut parameters: Value) -> Value {
        parameters["sessionId"] = self.session.clone();
        self.send(&json!({ "id": "ours", "method": method, "params": parameters }));
        loop {
            let message: Value =
                serde_json::from_str(&self.output.next().unwrap().unwrap()).unwrap();
            self.seen.push(message.clone());
            let result = match message["method"].as_str() {
                None => return message,
                Some("session/request_permission") => json!({ "outcome": self.outcome }),
                Some("fs/read_text_file") => json!({ "content": self.buffer }),
                Some("fs/write_text_file") => {
                    self.buffer = message["params"]["content"].as_str().map(String::from);
                    json!({})
                }
                Some(_) => continue,
            };
            self.send(&json!({ "id": message["id"], "result": result }));
        }
    }

    /// Returns the reason why the turn stopped.
    fn prompt(&mut self, text: &str) -> Value {
        self.ask(
            "session/prompt",
            json!({ "prompt": [{ "type": "text", "text": text }] }),
        )["result"]["stopReason"]
            .take()
    }

    fn has_seen(&self, part: &str) -> bool {
        self.seen
            .iter()
            .any(|message| message.to_string().contains(part))
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}

#[test]
fn each_way_that_a_turn_ends_has_its_stop_reason() {
    let world = World::new();
    let mut editor = Editor::with_session(&world);
    editor.outcome = json!({ "outcome": "cancelled" });
    for (answer, expected) in [
        (stream("half", &[], "length"), "max_tokens"),
        (stream("no", &[], "content_filter"), "refusal"),
        (write("a", "1\n"), "cancelled"),
        (say("done"), "end_turn"),
    ] {
        world.server.script([answer]);
        assert_eq!(editor.prompt("go"), expected);
    }
    assert_eq!(
        world.server.told("tool"),
        ["Not run: the user stopped the turn."]
    );
}

#[test]
fn all_of_a_prompt_is_kept_and_comes_back_in_its_mode() {
    let world = World::new();
    let (mut editor, empty) = Editor::with_session(&world).reopened(&world);
    assert_eq!(empty["result"]["modes"]["currentModeId"], "ask");
    let uri = url::Url::from_file_path(world.put("a.py", numbered(30))).unwrap();
    let blob = base64::prelude::BASE64_STANDARD.encode(pixel());
    editor.ask("session/set_mode", json!({ "modeId": "plan" }));
    let blocks = json!([
        { "type": "text", "text": "copy " },
        { "type": "resource", "resource": { "uri": "note://one", "text": "EMBEDDED" } },
        { "type": "text", "text": " over" },
        { "type": "resource_link", "name": "a.py", "uri": format!("{uri}#L3:4") },
        { "type": "resource", "resource": { "uri": "note://shot", "blob": blob } },
    ]);
    editor.ask("session/prompt", json!({ "prompt": blocks }));
    let sent = world.server.requests().pop().unwrap().body.to_string();
    for part in [
        "copy [note://one] over",
        "EMBEDDED",
        "value_3 = 3",
        "data:image/png",
    ] {
        assert_has(&sent, part);
    }
    assert!(!sent.contains("value_5"));

    let (editor, loaded) = editor.reopened(&world);
    assert_eq!(loaded["result"]["modes"]["currentModeId"], "plan");
    assert!(editor.has_seen(&blob));
}

#[test]
fn reads_have_places_a_question_with_no_call_has_a_title_and_undo_is_offered() {
    let world = World::new();
    let mut editor = Editor::with_session(&world);
    world
        .server
        .script([write("a", "1\n"), read("gone"), read("gone"), read("gone")]);
    editor.prompt("go");
    assert!(editor.has_seen(&json!([{ "path": world.project.join("gone") }]).to_string()));
    assert!(editor.has_seen("Go on with this turn?") && editor.has_seen("\"name\":\"compact\""));
    editor.prompt("/undo b");
    assert_eq!(world.entries(), ["a"]);
    assert_eq!(editor.prompt("/undo"), "end_turn");
    assert!(world.entries().is_empty());
}

#[test]
fn an_unsaved_edit_is_read_saved_with_an_approved_change_and_kept_by_undo() {
    let world = World::new();
    let file = std::fs::File::options()
        .write(true)
        .open(world.put("a", "one\r\n\r\n\r\ntwo\r\n"))
        .unwrap();
    file.set_modified(std::time::SystemTime::UNIX_EPOCH)
        .unwrap();
    drop(file);
    let mut editor = Editor::with_session(&world);
    editor.buffer = Some("mine\n\n\ntwo\n".into());
    editor.outcome["optionId"] = "no".into();
    world.server.script([read("a"), edit("a", "two", "2")]);
    editor.prompt("go");
    assert_has(&world.server.told("tool")[0], "mine");
    assert_eq!(world.text("a"), "one\r\n\r\n\r\ntwo\r\n");

    editor.outcome["optionId"] = "yes".into();
    world.server.script([edit("a", "two", "2")]);
    editor.prompt("again");
    assert_eq!(world.text("a"), "mine\r\n\r\n\r\n2\r\n");
    assert_eq!(editor.buffer.as_deref(), Some("mine\n\n\n2\n"));
    editor.prompt("/undo");
    assert_eq!(world.text("a"), "mine\r\n\r\n\r\ntwo\r\n");
    assert_eq!(editor.buffer.as_deref(), Some("mine\n\n\ntwo\n"));
}

#[test]
fn typing_goes_on_between_changes_and_none_of_it_is_lost() {
    let spaced = |words: &str| words.replace(' ', "\n\n") + "\n";
    // The buffer is modified at the first change, or else the editor loads that by itself.
    for first_word in ["MINE", "a"] {
        let world = World::new();
        world.put("a", spaced("a b c d"));
        let mut editor = Editor::with_session(&world);
        editor.buffer = Some(world.text("a"));
        world.server.script([read("a")]);
        editor.prompt("look");
        editor.buffer = Some(spaced(&format!("{first_word} b c d")));
        world.server.script([edit("a", "d", "D")]);
        editor.prompt("one");

        editor.buffer = Some(spaced("MINE2 b c D2"));
        world.server.script([edit("a", "c", "C")]);
        editor.prompt("two");
        assert_eq!(world.text("a"), spaced("MINE2 b C D2"));
        assert_eq!(editor.buffer, Some(world.text("a")));

        editor.buffer = Some(spaced("MINE3 b C D2"));
        editor.prompt("/undo");
        assert_eq!(editor.buffer, Some(spaced("MINE3 b c D2")));
    }
}

#[test]
fn a_buffer_that_conflicts_with_its_file_is_left_alone() {
    let world = World::new();
    world.put("a", "one\n\n\ntwo\n");
    let mut editor = Editor::with_session(&world);
    editor.buffer = Some(world.text("a"));
    world.server.script([read("a")]);
    editor.prompt("look");
    editor.buffer = Some("typed\n\n\ntwo\n".into());
    world.put("a", "pulled\n\n\ntwo\n");
    world.server.script([edit("a", "two", "2")]);
    editor.prompt("go");
    assert_eq!(world.text("a"), "pulled\n\n\n2\n");
    assert_eq!(editor.buffer.as_deref(), Some("typed\n\n\ntwo\n"));
}

#[test]
fn a_buffer_that_lags_behind_the_disk_takes_nothing_back() {
    let world = World::new();
    world.put("a", "one\n\n\ntwo\n");
    let mut editor = Editor::with_session(&world);
    editor.buffer = Some(world.text("a"));
    world
        .server
        .script([edit("a", "one", "1"), edit("a", "two", "2")]);
    editor.prompt("go");
    assert_eq!(world.text("a"), "1\n\n\n2\n");
}

#[test]
fn skipping_a_question_is_not_taken_for_the_choice_no() {
    let world = World::new();
    let mut editor = Editor::with_session(&world);
    let ask = || {
        call(
            "ask_user",
            json!({ "question": "Tabs?", "choices": ["yes", "no"] }),
        )
    };
    let mut told = |option: &str| {
        editor.outcome["optionId"] = option.into();
        world.server.script([ask()]);
        editor.prompt("go");
        world.server.told("tool").pop().unwrap()
    };
    assert_ne!(told("no"), told("choice: no"));
}

#[test]
fn a_slash_command_means_what_it_does_in_the_terminal() {
    let world = World::new();
    world.configure("[stage]\nkind = 'copy'");
    let mut editor = Editor::with_session(&world);
    editor.ask("session/set_mode", json!({ "modeId": "stage" }));
    editor.outcome = json!({ "outcome": "selected", "optionId": "no" });
    world.server.script([write("a", "staged\n")]);
    editor.prompt("go");
    world.server.forget_requests();
    editor.outcome = json!({ "outcome": "selected", "optionId": "yes" });
    assert_eq!(editor.prompt("/stage drop"), "end_turn");
    assert!(editor.has_seen("Use /stage, or /stage discard."));
    assert_eq!(editor.prompt("/stage discard"), "end_turn");
    assert!(editor.has_seen("Discarded the stage"));
    assert!(world.entries().is_empty() && world.server.requests().is_empty());
}

#[test]
fn an_editor_picks_the_model_and_lists_closes_and_resumes_sessions() {
    let world = World::new();
    world.configure("[models.\"test/second\"]");
    let mut editor = Editor::with_session(&world);
    let mut set = |option: &str, value: &str| {
        editor.ask(
            "session/set_config_option",
            json!({ "configId": option, "value": value }),
        )
    };
    assert_has(
        set("model", "test/third")["error"].to_string(),
        "not on offer",
    );
    set("mode", "plan");
    set("effort", "high");
    let options = set("model", "test/second")["result"]["configOptions"].take();
    let values = options
        .as_array()
        .unwrap()
        .iter()
        .map(|option| &option["currentValue"]);
    assert_eq!(Vec::from_iter(values), ["plan", "test/second", "high"]);
    editor.prompt("the-first-words");
    let body = world.server.requests().pop().unwrap().body;
    assert_eq!(
        [&body["model"], &body["reasoning_effort"]],
        ["second", "high"]
    );

    let here = json!({ "cwd": world.project });
    assert_eq!(editor.ask("session/close", json!({}))["result"], json!({}));
    assert_eq!(editor.prompt("too late"), Value::Null);
    for filter in [here.clone(), json!({})] {
        let listed = editor.ask("session/list", filter)["result"]["sessions"].take();
        assert_eq!(
            [&listed[0]["sessionId"], &listed[0]["title"]],
            [&editor.session, &json!("the-first-words")]
        );
    }
    let session = std::mem::replace(&mut editor.session, json!("20260101-000000-abcdef"));
    assert!(editor.ask("session/resume", here.clone())["error"].is_object());
    editor.session = session;
    editor.seen.clear();
    assert!(editor.ask("session/resume", here)["result"]["configOptions"].is_array());
    assert_eq!(editor.prompt("more"), "end_turn");
    assert!(!editor.has_seen("the-first-words"));
    assert_has(world.server.told("user").concat(), "the-first-words");
}
