//! Holds what the benchmarks time.

use std::path::Path;
use std::sync::{Arc, mpsc};

use crossterm::event::KeyCode;

use crate::agent::{Command, Ending, Event, Handle, Launch, Ready, Start};
use crate::config::{Autonomy, Folders, Mode, Settings};
use crate::conversation::{Content, Message, Part, Prompt, Reply};
use crate::effect::{Effect, Program, Run};
use crate::policy::{Policy, Verdict};
use crate::project::Project;
use crate::provider::StreamDelta;
use crate::recording::{Logs, RecordContext, Scanner, WriteLog};
use crate::secrets::{self, Origin, Secrets};
use crate::session::SessionStore;
use crate::store::BlobStore;
use crate::text::json_stream::JsonStream;
use crate::text::lines::Lines;
use crate::text::live_diff::LiveDiff;
use crate::tools::{Context, Proposal, Registry};
pub use crate::tui::offscreen::FileIndex;
use crate::tui::offscreen::{Offscreen, asking_about};
use crate::workspace::Workspace;

/// Reads a Chat Completions stream, and decodes its calls' arguments. Returns how many tokens they
/// had.
pub fn decode(chunks: &[&[u8]]) -> usize {
    let (mut reader, mut arguments, mut pieces, mut tokens) =
        (super::reader(0), JsonStream::default(), Vec::new(), 0);
    for chunk in chunks {
        let going = reader.push(chunk, &mut pieces) == Ok(None);
        for piece in pieces.drain(..) {
            if let StreamDelta::Arguments { text, .. } = piece {
                arguments.push(&text, |_, _| tokens += 1);
            }
        }
        if !going {
            return tokens;
        }
    }
    drop(reader.finish(&mut pieces));
    tokens
}

/// Returns the number of rows.
pub fn live_diff(old: &str, new: &str, piece_bytes: usize) -> usize {
    let mut diff = LiveDiff::new(Arc::new(Lines::new(old.into())));
    crate::text::segments(new, piece_bytes)
        .for_each(|piece| diff.push(crate::text::span(new, piece)));
    diff.rows().len()
}

fn conversation(messages: usize, answer: &str) -> Vec<Arc<Message>> {
    let parts = vec![Part {
        content: Content::Text(answer.into()),
        signature: None,
    }];
    let reply = Message::Assistant(Reply {
        model: "a/b".into(),
        api: String::new(),
        parts,
        usage: Default::default(),
    });
    [Message::User(Prompt::new("Go on")), reply]
        .into_iter()
        .cycle()
        .take(messages)
        .map(Arc::new)
        .collect()
}

fn session_store(home: &Path) -> SessionStore {
    SessionStore::of(&Project::new(Folders::under(home), home.into()))
}

pub fn store_session(home: &Path, messages: usize, answer: &str) {
    let mut session = session_store(home).create();
    for message in conversation(messages, answer) {
        session.push(message);
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .expect("a runtime");
    runtime.block_on(session.save()).expect("a writable home");
}

pub fn load_session(home: &Path) -> usize {
    let (session, _) = session_store(home).open(None).expect("a session");
    session.recent().len()
}

pub fn list_sessions(home: &Path) -> usize {
    session_store(home)
        .list_everywhere()
        .expect("a readable home")
        .len()
}

/// A 140x40 interface.
pub struct Screen(pub(super) Offscreen);

impl Screen {
    pub fn with_session(messages: usize, answer: &str) -> Self {
        let mut screen = Offscreen::new(140, 40);
        screen.on_event(Event::Opened {
            session: None,
            title: None,
            history: conversation(messages, answer),
        });
        // As if they had come one by one, so that scrolling has to read rows back.
        (0..messages).for_each(|_| screen.page_out(&std::env::temp_dir()));
        Self(screen)
    }

    /// Works out the diff, and returns what opens it for review and draws the first frame.
    pub fn review(old: &str, new: &str) -> impl FnOnce() -> Self + use<> {
        let (mut screen, question) = (Offscreen::new(140, 40), asking_about("app.py", old, new));
        move || {
            screen.on_event(question);
            screen.draw();
            screen.now += std::time::Duration::from_secs(1);
            Self(screen)
        }
    }

    pub fn press(&mut self, key: KeyCode) {
        self.0.press(key);
        self.0.draw();
    }
}

/// Returns what scans around one command, which it is given.
pub fn tracking(project: &Path, home: &Path) -> impl FnMut(&dyn Fn()) + use<> {
    let workspace = Arc::new(Workspace::new(project.into(), &[]).expect("a readable project"));
    let blobs = Arc::new(BlobStore::new(home.into(), u64::MAX));
    let context = RecordContext {
        workspace,
        blobs,
        write_log: WriteLog::of(&Project::new(Folders::under(home), project.into())),
        written: Default::default(),
        max_file_bytes: u64::MAX,
        logs: Logs::of_session(home),
    };
    let mut scanner = Scanner::default();
    move |command| {
        let running = scanner
            .before(&context, &Default::default())
            .expect("nothing stops it");
        command();
        drop(running);
        scanner.take(&context);
    }
}

/// Calls a built-in tool that only reads, and returns what the model would be told.
pub fn call_tool(project: &Path, name: &str, arguments: serde_json::Value) -> String {
    match propose(project, name, arguments) {
        Proposal::Done(report) => report.for_model.output,
        other => panic!("{name} gave {other:?}"),
    }
}

fn propose(project: &Path, name: &str, arguments: serde_json::Value) -> Proposal {
    let workspace = Arc::new(Workspace::new(project.into(), &[]).expect("a readable project"));
    let context = Context {
        workspace,
        read_state: Arc::default(),
        editor: None,
        seen_texts: Arc::new(BlobStore::new(project.into(), 0)),
        limits: Default::default(),
        secrets: Secrets::new(String::new),
        permitted: Vec::new(),
        stop: Default::default(),
    };
    let tool = Registry::new(Vec::new(), Default::default())
        .find(name)
        .expect("a built-in tool");
    tool.propose(&arguments, &context).expect("good arguments")
}

/// Works out what a call of `edit_file` would change, and returns the number of lines that it adds.
pub fn propose_edits(project: &Path, arguments: serde_json::Value) -> usize {
    match propose(project, "edit_file", arguments) {
        Proposal::Effect(Effect::Change(changes)) => {
            changes.diffs()[0]
                .diff
                .as_ref()
                .expect("text")
                .counts()
                .added
        }
        other => panic!("edit_file gave {other:?}"),
    }
}

/// Returns whether the rules of this configuration allow a command.
pub fn is_allowed(permissions: &str, command: &str) -> bool {
    let settings = &Settings {
        permissions: toml::from_str(permissions).expect("rules"),
        ..Settings::default()
    };
    let run = Run::new(Program::Shell(command.into()), None);
    let workspace = &Workspace::new(std::env::temp_dir(), &[]).expect("a readable folder");
    let policy = Policy {
        workspace,
        autonomy: Autonomy::Ask,
        only_plans: false,
        settings,
        folders: &Folders::under("".as_ref()),
        grants: &[],
        project: workspace,
        opened_files: &[],
        saved_output: None,
    };
    matches!(policy.judge(Effect::Run(Arc::new(run))), Verdict::Allow(_))
}

/// An agent in the middle of a turn.
pub struct RunningTurn {
    agent: Handle,
    events: mpsc::Receiver<Event>,
}

impl RunningTurn {
    /// Starts a turn in which a scripted model makes one call, at a millisecond for each six
    /// characters.
    pub fn start(project: &Path, home: &Path, tool: &str, arguments: &[(&str, &str)]) -> Self {
        let project = Project::new(Folders::under(home), project.into());
        let config = "model = 'bench/scripted'\nproviders.bench.base_url = 'http://bench.invalid'";
        crate::disk::store_with_folder(&project.folders().config_file(), config.as_bytes())
            .expect("a writable home");
        let script = serde_json::json!({
            "milliseconds_per_piece": 1,
            "answers": [{ "tool": tool, "arguments": arguments }],
        });
        let script = Arc::new(serde_json::from_value(script).expect("a script"));
        let launch = Launch {
            mode: Some(Mode::Full),
            script: Some(script),
            ..Launch::new(project)
        };

        let ready = Ready::open(launch, &Start::New).expect("an agent");
        let agent = ready.handle();
        let (sender, events) = mpsc::channel();
        ready
            .spawn(move |event| drop(sender.send(event)))
            .expect("a thread");
        agent.send(Command::Scripted {
            prompt: Prompt::new("Go"),
            argument: String::new(),
        });
        Self { agent, events }
    }

    /// Does what Esc does, and waits for the end of the turn.
    pub fn stop(&mut self) {
        self.agent.stop();
        let is_end = |event: Event| {
            matches!(
                event,
                Event::Ended {
                    ending: Ending::Interrupted,
                    ..
                }
            )
        };
        assert!(self.events.iter().any(is_end));
    }
}

impl Drop for RunningTurn {
    fn drop(&mut self) {
        self.agent.quit();
        let _ = self
            .events
            .iter()
            .find(|event| matches!(event, Event::Closed));
    }
}

/// Returns a function that masks a text, and knows the secrets of this `.env` file.
pub fn masker(dotenv: &str) -> impl Fn(&mut String) + use<> {
    let known = Secrets::new(String::new);
    known.learn(secrets::in_file(dotenv, Origin::PlaceForSecrets, ".env"));
    move |text| known.mask(text)
}
