//! Paints what the screen shows while a session is empty.

use std::path::Path;

use ratatui::text::{Line, Span};

use crate::config::Mode;
use crate::tui::input::keymap::{Action, Keymap};
use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::{Breaks, clip, hang};

pub fn rows(
    project: Option<&Path>,
    mode: Mode,
    keymap: &Keymap,
    width: usize,
    theme: &Theme,
) -> Vec<Line<'static>> {
    let project = project.unwrap_or(Path::new("")).display();
    let title = [
        Span::styled("redraft", theme.heading),
        Span::styled(format!("  {project}"), theme.quiet),
    ];
    let lessons = [
        "Say what you want. @ attaches a file, and / lists the commands.".into(),
        format!(
            "Each change streams in as a diff. {}; {} switches.",
            mode.promise(),
            keymap.name(Action::Mode)
        ),
        format!(
            "{} stops a turn, and /undo takes back what it changed.",
            keymap.name(Action::Stop)
        ),
    ];
    let mut rows = vec![Line::default(), clip(&title, width), Line::default()];
    for (number, lesson) in (1..).zip(lessons) {
        rows.extend(hang(
            Span::styled(format!("{number}  "), theme.accent),
            &[lesson.into()],
            width,
            Breaks::Words,
        ));
    }
    rows
}
