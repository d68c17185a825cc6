//! Waits for keys and for the agent's events, and decides when the next frame is drawn.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use super::app::{App, Parting, TabOpener};
use super::render::hyperlink::LinkSupport;
use super::scrollback;
use super::session_view::SessionView;
use super::terminal::editor;
use super::terminal::keyboard::Keyboard;
use super::terminal::screen::Screen;
use super::window::TerminalTask;
use crate::agent::{Agents, Command, Event, Launch, Ready};
use crate::attempts::Lineup;

/// The agent's events are drawn at most this often. Keys are drawn at once.
const FRAME: Duration = Duration::from_millis(16);
/// A frame that nobody is waiting for may spend this long on syntax colours.
const COLOURING: Duration = Duration::from_millis(8);

/// Something that may change the screen.
enum Input {
    /// This is all that the terminal had sent when it was read. It is empty if a wait for keys has
    /// run out.
    Terminal(Vec<crossterm::event::Event>),
    /// This comes from the agent of the tab with this id.
    Agent(usize, Box<Event>),
    /// These paths fit this query best.
    Files { query: String, paths: Vec<String> },
}

impl Input {
    /// Whether the user is waiting to see its effect.
    fn is_urgent(&self) -> bool {
        match self {
            Self::Terminal(_) | Self::Files { .. } => true,
            Self::Agent(_, event) => matches!(
                **event,
                Event::Opened { .. }
                    | Event::Ask(_)
                    | Event::Changes { .. }
                    | Event::Review(_)
                    | Event::ReviewChanged(_)
            ),
        }
    }
}

/// What the command line has asked for.
#[derive(Default)]
pub struct Opening {
    /// This is carried out before the prompt is sent.
    pub first: Option<Command>,
    pub prompt: Option<String>,
    /// The first prompt gets these attempts, even if it has yet to be typed.
    pub attempts: Option<Lineup>,
}

impl Opening {
    /// Without a command from the user, the agent joins a detached turn or makes sure of a model.
    pub(super) fn take_first_command(&mut self, agent: &Ready) -> Option<Command> {
        let needs_model = agent.needs_welcome()
            && self
                .attempts
                .as_ref()
                .is_none_or(|lineup| lineup.0[0].is_none());
        self.first
            .take()
            .or(agent.has_detached_turn().then_some(Command::Rejoin))
            .or(needs_model.then_some(Command::Welcome))
    }
}

/// Runs the interface until its agents have closed.
pub fn run(agent: Ready, agents: Agents, mut opening: Opening) -> io::Result<Parting> {
    let (sender, inputs) = mpsc::channel();
    let mut screen = Screen::enter()?;
    screen.ask_background()?;
    let first = opening.take_first_command(&agent);
    let open_session = session_opener(agent.users_launch(), sender.clone());
    let mut view = start(0, agent, &sender)?;
    view.next_attempts = opening.attempts;
    view.begin(first, opening.prompt);
    let mut app = App::new(view, agents.clone(), open_session);
    app.window.links = LinkSupport::of_terminal();
    let keyboard = Keyboard::listen(
        move |batch| sender.send(Input::Terminal(batch)).is_ok(),
        agents.clone(),
    )?;

    let mut last_frame = Instant::now();
    let mut next_frame = None;
    let mut is_urgent = false;
    loop {
        for input in wait(&inputs, next_frame) {
            is_urgent |= input.is_urgent();
            match input {
                Input::Agent(tab, event) => app.on_event(tab, *event),
                Input::Files { query, paths } => app.on_files(&query, paths),
                Input::Terminal(batch) => {
                    app.on_terminal(batch, Instant::now());
                    run_terminal_task(&mut app, &mut screen)?;
                    keyboard.read_on(app.tab().layers.held_key_due());
                }
            }
            let due = if is_urgent {
                last_frame
            } else {
                last_frame + FRAME
            };
            next_frame = Some(next_frame.map_or(due, |next: Instant| next.min(due)));
        }
        if let Some(parting) = app.parting() {
            return Ok(parting);
        }
        if next_frame.is_some_and(|due| due <= Instant::now()) {
            last_frame = Instant::now();
            let colour_until = if is_urgent {
                last_frame
            } else {
                last_frame + COLOURING
            };
            next_frame = draw(&mut app, &mut screen, &agents, last_frame, colour_until);
            is_urgent = false;
        }
    }
}

/// Starts the agent of the tab with this id.
fn start(tab: usize, agent: Ready, inputs: &Sender<Input>) -> io::Result<SessionView> {
    let files = inputs.clone();
    let on_files = move |query, paths| drop(files.send(Input::Files { query, paths }));
    let view = SessionView::new(agent.handle(), Arc::new(on_files));
    let events = inputs.clone();
    agent.spawn(move |event| drop(events.send(Input::Agent(tab, event.into()))))?;
    Ok(view)
}

fn session_opener(launch: Launch, inputs: Sender<Input>) -> TabOpener {
    Box::new(move |tab, like, session| {
        let launch = Launch {
            model: like.model.clone(),
            effort: Some(like.effort),
            ..launch.clone()
        };
        let agent = Ready::open(launch, session).map_err(|error| error.to_string())?;
        start(tab, agent, &inputs).map_err(|error| error.to_string())
    })
}

/// Waits for an input or until `deadline`, and then gives all that have come.
pub fn wait<T>(inputs: &Receiver<T>, deadline: Option<Instant>) -> impl Iterator<Item = T> {
    let first = match deadline {
        Some(deadline) => inputs
            .recv_timeout(deadline.saturating_duration_since(Instant::now()))
            .ok(),
        None => inputs.recv().ok(),
    };
    first.into_iter().chain(inputs.try_iter())
}

/// Returns when the next frame is due, if nothing happens.
fn draw(
    app: &mut App,
    screen: &mut Screen,
    agents: &Agents,
    now: Instant,
    colour_until: Instant,
) -> Option<Instant> {
    let mut has_colouring_left = false;
    let drawn = screen
        .set_mouse(app.window.wants_mouse())
        .and(screen.set_cursor(app.tab().cursor_shape()))
        .and_then(|()| {
            screen.draw(|frame| has_colouring_left = app.draw(frame, now, colour_until))
        });
    if drawn.is_err() {
        agents.quit();
    }
    if has_colouring_left {
        Some(now)
    } else {
        app.tab().next_change(now)
    }
}

/// This may run only while the keyboard's thread waits, or that would take the keys meant for the
/// editor.
fn run_terminal_task(app: &mut App, screen: &mut Screen) -> io::Result<()> {
    match app.window.terminal_task.take() {
        Some(TerminalTask::Edit { text, name }) => {
            app.on_edited(screen.lend(|| editor::edit(&text, &name))?)
        }
        Some(TerminalTask::LendToGit(loan)) => screen.lend(|| {
            let _ = writeln!(io::stdout(), "Signing the commit…");
            let _ = loan.blocking_recv();
        })?,
        Some(TerminalTask::PrintTranscript) => {
            let theme = Arc::clone(&app.window.theme);
            screen.lend(|| scrollback::print_and_wait(&app.tab().view.transcript, &theme))??
        }
        Some(TerminalTask::Suspend) => screen.lend(crate::process::suspend)?,
        None => {}
    }
    Ok(())
}
