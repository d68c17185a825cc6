//! The terminal interface. It draws when something has changed, and does nothing otherwise.

mod app;
mod commands;
mod components;
mod input;
mod keys;
#[cfg(any(test, feature = "internals"))]
pub mod offscreen;
mod outside;
mod overlay;
mod prompt;
mod render;
mod terminal;
mod view;
mod writing;

use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use app::{App, TerminalTask};
use terminal::keyboard::Keyboard;
use terminal::screen::Screen;
pub use terminal::screen::{is_lent, restore};

use crate::agent::{Command, Event, Ready};

/// The agent's events are drawn at most this often. Keys are drawn at once.
const FRAME: Duration = Duration::from_millis(16);
/// For syntax colours, in a frame that nobody is waiting for.
const COLOURING: Duration = Duration::from_millis(8);

enum Input {
    /// All that the terminal had sent when it was read.
    Terminal(Vec<crossterm::event::Event>),
    Agent(Event),
    /// A query, and the paths that fit it best.
    Files(String, Vec<String>),
}

/// What there is to say once the screen is the shell's again.
pub struct Parting {
    /// The session, if it has any message.
    pub session: Option<String>,
    pub unsaved: Option<String>,
}

pub fn run(agent: Ready, first: Option<Command>, prompt: Option<String>) -> io::Result<Parting> {
    let (handle, (sender, inputs)) = (agent.handle(), mpsc::channel());
    let mut screen = Screen::enter()?;
    let (first, events) = (first.or(agent.must_begin().then_some(Command::Begin)), sender.clone());
    let start_agent = agent.introduce(move |event| drop(events.send(Input::Agent(event))));
    let mut app = App::new(handle.clone(), sender.clone());
    app.begin(first, prompt);
    for input in inputs.try_iter() {
        if let Input::Agent(event) = input {
            app.on_event(event);
        }
    }
    screen.ask_background()?;
    // The first frame does not wait for threads to start. Keys typed meanwhile wait in the terminal.
    let (mut drawn, mut urgent) = (Instant::now(), false);
    let mut due = draw(&mut app, &mut screen, drawn, drawn);
    let keyboard = Keyboard::listen(sender, handle)?;
    start_agent()?;

    loop {
        let first = match due {
            Some(due) => inputs.recv_timeout(due.saturating_duration_since(Instant::now())),
            None => inputs.recv().map_err(|_| RecvTimeoutError::Disconnected),
        };
        for input in first.into_iter().chain(inputs.try_iter()) {
            urgent |= !matches!(&input, Input::Agent(event) if !matches!(event, Event::Opened { .. } | Event::Ask(_) | Event::Changes { .. }));
            match input {
                Input::Agent(Event::Closed) => return Ok(app.parting()),
                Input::Agent(event) => app.on_event(event),
                Input::Files(query, paths) => app.on_files(&query, paths),
                Input::Terminal(batch) => {
                    app.on_terminal(batch, Instant::now());
                    run_terminal_task(&mut app, &mut screen)?;
                    keyboard.read_on();
                }
            }
            due = due.into_iter().chain([if urgent { drawn } else { drawn + FRAME }]).min();
        }
        if due.is_some_and(|due| due <= Instant::now()) {
            drawn = Instant::now();
            let deadline = if std::mem::take(&mut urgent) { drawn } else { drawn + COLOURING };
            due = draw(&mut app, &mut screen, drawn, deadline);
        }
    }
}

/// Returns when the next frame is due, if nothing happens.
fn draw(app: &mut App, screen: &mut Screen, now: Instant, deadline: Instant) -> Option<Instant> {
    app.release_held_key(now);
    let mut starved = false;
    if screen
        .set_mouse(app.wants_mouse())
        .and_then(|()| screen.draw(|frame| starved = app.draw(frame, now, deadline)))
        .is_err()
    {
        app.agent.quit();
    }
    starved.then_some(now).or(app.next_change(now))
}

/// Only while the keyboard's thread waits, or it would take the keys meant for the editor.
fn run_terminal_task(app: &mut App, screen: &mut Screen) -> io::Result<()> {
    match app.terminal_task.take() {
        Some(TerminalTask::Edit { text, name }) => app.on_edited(screen.lend(|| outside::edit(&text, &name))?),
        Some(TerminalTask::Suspend) => screen.lend(crate::process::suspend)?,
        None => {}
    }
    Ok(())
}
