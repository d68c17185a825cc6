//! Runs the interface with no terminal and no agent, for snapshots and benchmarks.

use std::sync::Arc;
use std::time::Instant;

use ratatui::Terminal;
use ratatui::backend::TestBackend;

use super::app::App;
use super::session_view::SessionView;
use crate::agent::{Agents, Event, Handle, Question, Topic};
use crate::effect::{ChangeSet, Effect, FileChange};
use crate::files::Node;
#[cfg(feature = "internals")]
pub use crate::tui::components::composer::FileIndex;
use crate::workspace::Location;

/// Makes the event that asks about a change of one file. Its diff is worked out here, as the agent
/// would.
pub fn asking_about(path: &str, old: &str, new: &str) -> Event {
    let file = |text: &str| Node::File {
        bytes: Arc::new(text.into()),
        mode: None,
    };
    let changes = ChangeSet::new(vec![FileChange::new(
        Location::imagined(path),
        file(old),
        file(new),
    )]);
    changes.diffs();
    let topic = Topic::Effect {
        errors: Default::default(),
        effect: Effect::Change(Arc::new(changes)),
        is_in_stage: false,
        always: None,
        following: Vec::new(),
    };
    let (question, _) = Question::new(None, topic, Vec::new());
    Event::Ask(question)
}

/// An interface that draws into memory.
pub struct Offscreen {
    app: App,
    terminal: Terminal<TestBackend>,
    /// Its clock stands still unless it is moved.
    pub now: Instant,
}

impl Offscreen {
    pub fn new(width: u16, height: u16) -> Self {
        let Ok(terminal) = Terminal::new(TestBackend::new(width, height));
        let view = || SessionView::new(Handle::new().0, Arc::new(|_, _| {}));
        Self {
            app: App::new(
                view(),
                Agents::default(),
                Box::new(move |_, _, _| Ok(view())),
            ),
            terminal,
            now: Instant::now(),
        }
    }

    pub fn on_event(&mut self, event: Event) {
        let shown = self.app.tab().id;
        self.app.on_event(shown, event);
    }

    pub fn press(&mut self, key: impl Into<crossterm::event::KeyEvent>) {
        self.app
            .on_terminal(vec![crossterm::event::Event::Key(key.into())], self.now);
    }

    /// Frees memory as the interface does after each message.
    #[cfg(feature = "internals")]
    pub fn page_out(&mut self, folder: &std::path::Path) {
        self.app.tab().view.transcript.page_out(folder);
    }

    /// Draws as after a key, which leaves no time for colours that are not known yet.
    pub fn draw(&mut self) -> &TestBackend {
        let Ok(_) = self
            .terminal
            .draw(|frame| _ = self.app.draw(frame, self.now, Instant::now()));
        self.terminal.backend()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
    use proptest::prelude::*;

    use super::*;
    use crate::agent::{Ending, WorktreeStatus};
    use crate::conversation::{CallId, Message, Outcome, Prompt, Report};
    use crate::effect::Preview;
    use crate::text::lines::Lines;

    const OLD: &str = "fn main() {\n    let total = 1;\n    a();\n    b();\n    c();\n    d();\n    e();\n    f();\n    g();\n    h();\n\tprint(total);\n}\n";
    const ANSWER: &str = "## Plan\n\n1. Raise **total**\n   - see [docs](https://example.com)\n2. Run `cargo test`\n\n| Name | Value |\n|---|---|\n| 日本 | 1 |\n\n```rust\nlet total = 2;\n```\n";

    fn streaming(width: u16, height: u16, text: &str, old: &str, new: &str) -> Offscreen {
        let (mut screen, id) = (Offscreen::new(width, height), CallId::random());
        screen.on_event(Event::Message(Arc::new(Message::User(Prompt::new(
            text.lines().next().unwrap_or_default(),
        )))));
        text.split_inclusive(' ')
            .for_each(|piece| screen.on_event(Event::Text(piece.into())));
        screen.on_event(Event::Call {
            id: id.clone(),
            name: "write_to_file".into(),
            subject: "src/main.rs".into(),
        });
        screen.on_event(Event::Preview(
            id,
            Preview {
                path: "src/main.rs".into(),
                old: Arc::new(Lines::new(old.into())),
                keep: 0,
                text: new.into(),
            },
        ));
        screen
    }

    fn review(screen: &mut Offscreen, old: &str, new: &str) {
        screen.on_event(asking_about("src/main.rs", old, new));
        screen.draw();
        screen.now += Duration::from_secs(1);
    }

    #[test]
    fn the_main_screens() {
        let new = OLD.replace("= 1", "= 2").replace('\t', "    ");
        for (width, height) in [(80, 24), (140, 40)] {
            let shot = |name: &str, screen: &mut Offscreen| {
                insta::assert_snapshot!(format!("{name}_{width}x{height}"), screen.draw())
            };
            let mut screen = Offscreen::new(width, height);
            shot("welcome", &mut screen);
            screen.press(KeyCode::Char('?'));
            shot("keys", &mut screen);
            let mut screen = streaming(width, height, ANSWER, OLD, new.get(..42).unwrap());
            shot("streaming", &mut screen);
            review(&mut screen, OLD, &new);
            shot("review", &mut screen);
            " vf"
                .chars()
                .for_each(|key| screen.press(KeyCode::Char(key)));
            shot("side_by_side", &mut screen);
        }
    }

    fn result(screen: &mut Offscreen, name: &str, subject: &str, report: Report) {
        let call = CallId::random();
        screen.on_event(Event::Call {
            id: call.clone(),
            name: name.into(),
            subject: subject.into(),
        });
        let outcome = Outcome {
            call,
            name: name.into(),
            subject: subject.into(),
            report,
        };
        screen.on_event(Event::Message(Arc::new(Message::ToolResult(
            outcome.into(),
        ))));
    }

    fn type_in(screen: &mut Offscreen, keys: &str) {
        for key in keys.chars() {
            screen.press(if key == '\n' {
                KeyCode::Enter
            } else {
                KeyCode::Char(key)
            });
        }
    }

    fn prompt(screen: &mut Offscreen, text: &str) {
        screen.on_event(Event::Message(Arc::new(Message::User(Prompt::new(text)))));
    }

    #[test]
    fn the_screens_of_a_days_work() {
        let control = |key| KeyEvent::new(KeyCode::Char(key), KeyModifiers::CONTROL);
        let ended = || Event::Ended {
            ending: Ending::Finished,
            usage: Default::default(),
        };
        for (width, height) in [(80, 24), (140, 40)] {
            let shot = |name: &str, screen: &mut Offscreen| {
                insta::assert_snapshot!(format!("{name}_{width}x{height}"), screen.draw())
            };
            let screen = &mut Offscreen::new(width, height);
            prompt(screen, "Fix the total");
            result(
                screen,
                "read_file",
                "src/main.rs",
                Report::ok(OLD, "12 lines"),
            );
            result(
                screen,
                "read_file",
                "src/lib.rs",
                Report::ok(OLD, "12 lines"),
            );
            let mut edit = Report::ok("", "+1 -1");
            edit.for_screen.patch = "@@ -2,1 +2,1 @@\n-let total = 1;\n+let total = 2;\n".into();
            result(screen, "edit_file", "src/main.rs", edit);
            result(
                screen,
                "execute_command",
                "cargo test | tail",
                Report::ok(
                    "running\ntest a ... ok\ntest total ... FAILED\n1 failed",
                    "",
                ),
            );
            let summary = "Changed 1 file, +1 -1 · 12 s · $0.02\nsrc/main.rs  +1 -1";
            screen.on_event(Event::Message(Arc::new(Message::TurnSummary(
                summary.into(),
            ))));
            shot("unasked_turn", screen);
            screen.press(control('f'));
            type_in(screen, "failed");
            shot("search", screen);
            screen.press(KeyCode::Esc);
            screen.press(control('t'));
            type_in(screen, "kv");
            shot("whole_output", screen);

            let screen = &mut Offscreen::new(width, height);
            type_in(screen, "/");
            shot("commands", screen);
            type_in(screen, "effort\n");
            shot("effort", screen);
            screen.press(KeyCode::Esc);
            prompt(screen, "Plan the new total");
            screen.on_event(Event::Text(ANSWER.into()));
            screen.on_event(Event::Plan(ANSWER.into()));
            screen.on_event(ended());
            shot("plan", screen);
            screen.on_event(Event::Worktrees(WorktreeStatus {
                staged_files: 3,
                ..WorktreeStatus::default()
            }));
            type_in(screen, "/new\n");
            prompt(screen, "Write the changelog");
            type_in(screen, "/sessions\n");
            shot("sessions", screen);
        }
    }

    proptest! { #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_draws_at_any_size_with_no_control_in_a_cell(
            [text, old, new] in [TEXT, TEXT, TEXT],
            (width, height) in (1u16..150, 1u16..40),
            keys in "[jkvuf x/日]{0,6}",
        ) {
            let mut screen = streaming(width, height, &text, &old, &new);
            screen.draw();
            review(&mut screen, &old, &new);
            for key in keys.chars().chain(['x']) {
                screen.press(KeyCode::Char(key));
                prop_assert!(screen.draw().buffer().content().iter().all(|cell| !cell.symbol().contains(char::is_control)));
            }
        }
    }

    const TEXT: &str = "(a|word |日本|e\u{301}|\u{301}|⚠\u{fe0f}|👩\u{200d}💻|\x1b\\[2J|\r|\t|\n|\n\n|```|\\*\\*|\\| a \\|\n\\|-\\|\n|> |- |1\\. |\\[x\\]\\(|\u{202e}|\\PC){0,40}";
}
