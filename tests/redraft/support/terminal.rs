//! The binary in a pseudo-terminal that answers no queries, seen through an emulator.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::{Answer, BINARY, PATIENCE, World, until};

pub const ESC: &str = "\x1b";
pub const END: &str = "\x1b[F";

struct Seen {
    emulator: vt100::Parser,
    /// The screen as of the last whole frame.
    screen: vt100::Screen,
    bytes: Vec<u8>,
    closed: bool,
}

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    seen: Arc<Mutex<Seen>>,
}

pub fn size(cols: u16, rows: u16) -> PtySize {
    PtySize {
        rows,
        cols,
        ..PtySize::default()
    }
}

/// The emulator needs room for a wide character.
fn extent(cells: u16) -> std::num::NonZeroU16 {
    cells.max(2).try_into().unwrap()
}

/// A question's keys turn bold when they arm.
fn is_armed(screen: &vt100::Screen) -> bool {
    let (rows, columns) = screen.size();
    let bold = |row, column| {
        screen
            .cell(row, column)
            .filter(|cell| cell.bold())
            .map(vt100::Cell::contents)
    };
    let is_key = |row, column| {
        [
            bold(row, column - 1),
            bold(row, column),
            bold(row, column + 1),
        ] == [None, Some("n"), None]
    };
    (0..rows.get()).any(|row| (1..columns.get()).any(|column| is_key(row, column)))
}

impl World {
    pub fn builder(&self, program: &str, arguments: &[&str]) -> CommandBuilder {
        let mut command = CommandBuilder::new(program);
        command.args(arguments);
        command.cwd(&self.project);
        command.env_clear();
        self.environment
            .iter()
            .for_each(|(name, value)| command.env(name, value));
        command
    }

    pub fn terminal(&self, arguments: &[&str], size: PtySize) -> Terminal {
        let pair = native_pty_system().openpty(size).unwrap();
        let child = pair
            .slave
            .spawn_command(self.builder(BINARY, arguments))
            .unwrap();
        let emulator = vt100::Parser::new(extent(size.rows), extent(size.cols), 0);
        let seen = Arc::new(Mutex::new(Seen {
            screen: emulator.screen().clone(),
            emulator,
            bytes: Vec::new(),
            closed: false,
        }));
        let (mut output, shared) = (pair.master.try_clone_reader().unwrap(), Arc::clone(&seen));
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                let mut seen = shared.lock().unwrap();
                for piece in buffer[..length].split_inclusive(|&byte| byte == b'l') {
                    seen.emulator.process(piece);
                    seen.bytes.extend(piece);
                    if seen.bytes.ends_with(b"\x1b[?2026l") {
                        seen.screen = seen.emulator.screen().clone();
                    }
                }
            }
            shared.lock().unwrap().closed = true;
        });
        Terminal {
            child,
            keyboard: pair.master.take_writer().unwrap(),
            master: pair.master,
            seen,
        }
    }

    /// A 140x40 terminal in `ask` mode, with a first prompt sent.
    pub fn asking(&self, answers: impl IntoIterator<Item = Answer>) -> Terminal {
        self.server.script(answers);
        self.terminal(&["go"], size(140, 40))
    }
}

impl Terminal {
    pub fn text(&self) -> String {
        let seen = self.seen.lock().unwrap();
        seen.screen
            .rows(0, seen.screen.size().1.get())
            .map(|row| format!("{}\n", row.trim_end()))
            .collect()
    }

    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().bytes).into_owned()
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !holds(&self.seen.lock().unwrap().screen) {
            assert!(
                Instant::now() < deadline,
                "timed out waiting for {what:?} on:\n{}",
                self.text()
            );
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    }

    #[track_caller]
    pub fn see(&self, text: &str) {
        self.wait_until(text, |screen| screen.contents().contains(text));
    }

    #[track_caller]
    pub fn see_no(&self, text: &str) {
        self.wait_until(&format!("no {text}"), |screen| {
            !screen.contents().contains(text)
        });
    }

    #[track_caller]
    pub fn wait_until_idle(&self) {
        self.see_no("· esc stop");
    }

    /// This is for a program that prints lines, and draws no frames.
    #[track_caller]
    pub fn wait_for_output(&self, text: &str) {
        super::until(text, || self.output().contains(text));
    }

    pub fn send(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn submit(&mut self, text: &str) {
        self.see("Ask redraft");
        self.send(&format!("{text}\r"));
    }

    #[track_caller]
    pub fn wait_until_armed(&self) {
        self.wait_until("an armed question", is_armed);
    }

    #[track_caller]
    pub fn wait_until_disarmed(&self) {
        self.wait_until("no armed question", |screen| !is_armed(screen));
    }

    /// Keys that arrive together count as typing, so the key before must have shown its effect.
    #[track_caller]
    pub fn answer(&mut self, key: &str) {
        self.wait_until_armed();
        self.send(key);
    }

    /// Sends keys, and waits for what they should show.
    #[track_caller]
    pub fn press(&mut self, keys: &str, shown: &str) {
        self.send(keys);
        self.see(shown);
    }

    #[track_caller]
    pub fn command(&mut self, text: &str, shown: &str) {
        self.wait_until_idle();
        self.submit(text);
        self.see(shown);
    }

    pub fn resize(&mut self, size: PtySize) {
        self.seen
            .lock()
            .unwrap()
            .emulator
            .screen_mut()
            .set_size(extent(size.rows), extent(size.cols));
        self.master.resize(size).unwrap();
    }

    pub fn id(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// Waits for the exit, and checks that the terminal is as it was.
    #[track_caller]
    pub fn exit_code(&mut self) -> u32 {
        until("the program to end", || self.seen.lock().unwrap().closed);
        let seen = self.seen.lock().unwrap();
        let screen = seen.emulator.screen();
        assert!(!screen.alternate_screen() && !screen.bracketed_paste() && !screen.hide_cursor());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        #[cfg(unix)]
        assert!(
            format!("{:?}", self.master.get_termios().unwrap().local_flags).contains("ICANON"),
            "still in raw mode"
        );
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            #[cfg(unix)]
            super::signal(self.id(), rustix::process::Signal::KILL);
            #[cfg(windows)]
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
