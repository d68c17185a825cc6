//! The terminal interface. It draws when something has changed, and does nothing otherwise.

mod app;
mod arming;
mod commands;
mod composer;
mod diff_view;
mod input;
mod keys;
mod pane;
mod picker;
mod prompt;
mod status;
mod terminal;
mod text_view;
mod theme;
mod todos;
mod transcript;
mod view;
mod viewport;
mod wrap;

use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use app::App;
use input::Keyboard;
use terminal::Screen;
pub use terminal::restore;

use crate::agent::{Command, Event, Ready};

/// The agent's events are drawn at most this often. Keys are drawn at once.
const FRAME: Duration = Duration::from_millis(16);

enum Input {
    /// All that the terminal had sent when it was read.
    Terminal(Vec<crossterm::event::Event>),
    Agent(Event),
}

/// What there is to say once the screen is the shell's again.
pub struct Parting {
    /// The session, if it has any message.
    pub session: Option<String>,
    pub unsaved: Option<String>,
}

pub fn run(agent: Ready, prompt: Option<String>) -> io::Result<Parting> {
    let (handle, (sender, inputs)) = (agent.handle(), mpsc::channel());
    let mut screen = Screen::enter()?;
    let keyboard = Keyboard::listen(sender.clone(), handle.clone())?;
    let first = agent.must_begin().then_some(Command::Begin);
    agent.spawn(move |event| drop(sender.send(Input::Agent(event))))?;
    let mut app = App::new(handle.clone(), first, prompt);

    let (mut drawn, mut due) = (Instant::now(), Some(Instant::now()));
    loop {
        let first = match due {
            Some(due) => inputs.recv_timeout(due.saturating_duration_since(Instant::now())),
            None => inputs.recv().map_err(|_| RecvTimeoutError::Disconnected),
        };
        for input in first.into_iter().chain(inputs.try_iter()) {
            let wanted = match input {
                Input::Agent(Event::Closed) => return Ok(app.parting()),
                Input::Agent(event) => {
                    app.on_event(event);
                    drawn + FRAME
                }
                Input::Terminal(batch) => {
                    app.on_terminal(batch, Instant::now());
                    keyboard.read_on();
                    drawn
                }
            };
            due = Some(due.map_or(wanted, |due| due.min(wanted)));
        }
        if due.is_some_and(|due| due <= Instant::now()) {
            drawn = Instant::now();
            app.release_held_key(drawn);
            if screen.draw(|frame| app.draw(frame, drawn)).is_err() {
                handle.quit();
            }
            due = app.next_change(drawn);
        }
    }
}
